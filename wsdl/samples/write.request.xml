<?xml version='1.0' encoding='UTF-8'?>
<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_INS_41>
      <urn:P1>1001</urn:P1>
      <urn:P2>PO-7303</urn:P2>
    </urn:PROC_INS_41>
  </soapenv:Body>
</soapenv:Envelope>
