"""FHIR DiagnosticReport resources in JSON: alone, in a Bundle, or in a bulk export."""
