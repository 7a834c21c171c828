"""Synthetic reports, made from ICD-O's terms, that teach a model the codes which its real reports lack."""
