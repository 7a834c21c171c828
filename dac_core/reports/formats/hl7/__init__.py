"""HL7 v2 ORU messages, as NAACCR's Volume V lays them out."""
