<?xml version='1.0' encoding='UTF-8'?>
<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_UPD_44>
      <urn:P1>50185</urn:P1>
    </urn:PROC_UPD_44>
  </soapenv:Body>
</soapenv:Envelope>
