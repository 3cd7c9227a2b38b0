<?xml version='1.0' encoding='UTF-8'?>
<soap11env:Envelope xmlns:soap11env="http://schemas.xmlsoap.org/soap/envelope/" xmlns:tns="urn:ordsys:v2">
  <soap11env:Body>
    <tns:PROC_QRY_11Response>
      <tns:F1>1004</tns:F1>
      <tns:F2>Harbor Supply</tns:F2>
      <tns:F3>H</tns:F3>
      <tns:F4>500000</tns:F4>
      <tns:F5>Y</tns:F5>
    </tns:PROC_QRY_11Response>
  </soap11env:Body>
</soap11env:Envelope>
