<?xml version='1.0' encoding='UTF-8'?>
<soap11env:Envelope xmlns:soap11env="http://schemas.xmlsoap.org/soap/envelope/" xmlns:tns="urn:ordsys:v2">
  <soap11env:Body>
    <soap11env:Fault>
      <faultcode>soap11env:Server</faultcode>
      <faultstring>ERR-2005 INVALID STATE TRANSITION</faultstring>
      <faultactor/>
      <detail>
        <tns:ERR>
          <tns:CD>ERR-2005</tns:CD>
          <tns:TXT>INVALID STATE TRANSITION</tns:TXT>
        </tns:ERR>
      </detail>
    </soap11env:Fault>
  </soap11env:Body>
</soap11env:Envelope>
