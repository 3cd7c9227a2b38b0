<?xml version='1.0' encoding='UTF-8'?>
<soap11env:Envelope xmlns:soap11env="http://schemas.xmlsoap.org/soap/envelope/" xmlns:tns="urn:ordsys:v2">
  <soap11env:Body>
    <tns:PROC_INS_41Response>
      <tns:F1>50403</tns:F1>
    </tns:PROC_INS_41Response>
  </soap11env:Body>
</soap11env:Envelope>
