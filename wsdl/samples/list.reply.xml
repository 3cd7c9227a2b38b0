<?xml version='1.0' encoding='UTF-8'?>
<soap11env:Envelope xmlns:soap11env="http://schemas.xmlsoap.org/soap/envelope/" xmlns:tns="urn:ordsys:v2">
  <soap11env:Body>
    <tns:PROC_QRY_22Response>
      <tns:R>
        <tns:F1>PUMP-050</tns:F1>
        <tns:F2>Bilge pump, 50 l/min</tns:F2>
        <tns:F3>5800</tns:F3>
        <tns:F4>614</tns:F4>
      </tns:R>
      <tns:R>
        <tns:F1>PUMP-100</tns:F1>
        <tns:F2>Bilge pump, 100 l/min</tns:F2>
        <tns:F3>10400</tns:F3>
        <tns:F4>423</tns:F4>
      </tns:R>
      <tns:R>
        <tns:F1>PUMP-200</tns:F1>
        <tns:F2>Bilge pump, 200 l/min</tns:F2>
        <tns:F3>18900</tns:F3>
        <tns:F4>3</tns:F4>
      </tns:R>
      <tns:MORE>N</tns:MORE>
    </tns:PROC_QRY_22Response>
  </soap11env:Body>
</soap11env:Envelope>
