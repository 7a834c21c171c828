<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic abstracts. -->
<NaaccrData xmlns="http://naaccr.org/naaccrxml" baseDictionaryUri="http://naaccr.org/naaccrxml/naaccr-dictionary-240.xml" recordType="A" specificationVersion="1.7">
  <Item naaccrId="registryId">0000000001</Item>
  <Patient>
    <Item naaccrId="patientIdNumber">00000101</Item>
    <Item naaccrId="nameLast">SURNAME</Item>
    <Item naaccrId="dateOfBirth">19000101</Item>
    <Tumor>
      <Item naaccrId="tumorRecordNumber">01</Item>
      <Item naaccrId="addrAtDxNoStreet">1 SAMPLE STREET</Item>
      <Item naaccrId="pathReportNumber1">S24-0101</Item>
      <Item naaccrId="dateOfDiagnosis">20240301</Item>
      <Item naaccrId="primarySite">C504</Item>
      <Item naaccrId="histologicTypeIcdO3">8500</Item>
      <Item naaccrId="behaviorCodeIcdO3">3</Item>
      <Item naaccrId="laterality">2</Item>
      <Item naaccrId="gradePathological">2</Item>
      <Item naaccrId="textHistologyTitle">Duct carcinoma</Item>
      <Item naaccrId="textDxProcPath">Left breast, upper outer quadrant: invasive ductal carcinoma, grade 2.</Item>
    </Tumor>
  </Patient>
  <Patient>
    <Item naaccrId="patientIdNumber">00000102</Item>
    <Tumor>
      <Item naaccrId="tumorRecordNumber">01</Item>
      <Item naaccrId="pathReportNumber1">S24-0090</Item>
      <Item naaccrId="pathReportNumber2">S24-0102</Item>
      <Item naaccrId="dateOfDiagnosis">20240302</Item>
      <Item naaccrId="primarySite">C341</Item>
      <Item naaccrId="histologicTypeIcdO3">8140</Item>
      <Item naaccrId="behaviorCodeIcdO3">3</Item>
      <Item naaccrId="laterality">1</Item>
      <Item naaccrId="gradePathological">3</Item>
      <Item naaccrId="textDxProcPath">Right lung, upper lobe: poorly differentiated adenocarcinoma, 2.4 cm.</Item>
    </Tumor>
  </Patient>
</NaaccrData>
