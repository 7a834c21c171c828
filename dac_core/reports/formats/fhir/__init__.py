"""FHIR reports and documents in JSON: alone, in a Bundle, or in a bulk export."""
