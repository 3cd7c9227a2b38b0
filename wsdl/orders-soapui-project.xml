<?xml version='1.0' encoding='UTF-8'?>
<con:soapui-project xmlns:con="http://eviware.com/soapui/config" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="ORDSYS" activeEnvironment="Default" resourceRoot="" soapui-version="5.7.0">
  <con:settings/>
  <con:interface name="ORDSYS_PORT" type="wsdl" bindingName="{urn:ordsys:v2}ORDSYS_PORT" soapVersion="1_1" wsaVersion="NONE" anonymous="optional" definition="http://127.0.0.1:8000/?wsdl" xsi:type="con:WsdlInterface">
    <con:settings/>
    <con:definitionCache/>
    <con:endpoints>
      <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
    </con:endpoints>
    <con:operation name="PROC_QRY_11" bindingOperationName="PROC_QRY_11" action="PROC_QRY_11" type="Request-Response" isOneWay="false" inputName="PROC_QRY_11" outputName="PROC_QRY_11Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Get a customer">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_11>
      <urn:P1>1004</urn:P1>
    </urn:PROC_QRY_11>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_12" bindingOperationName="PROC_QRY_12" action="PROC_QRY_12" type="Request-Response" isOneWay="false" inputName="PROC_QRY_12" outputName="PROC_QRY_12Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Find active customers by name">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_12>
      <urn:P1>société</urn:P1>
      <urn:P2>A</urn:P2>
    </urn:PROC_QRY_12>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_21" bindingOperationName="PROC_QRY_21" action="PROC_QRY_21" type="Request-Response" isOneWay="false" inputName="PROC_QRY_21" outputName="PROC_QRY_21Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Get an item">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_21>
      <urn:P1>ROPE-12</urn:P1>
    </urn:PROC_QRY_21>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_22" bindingOperationName="PROC_QRY_22" action="PROC_QRY_22" type="Request-Response" isOneWay="false" inputName="PROC_QRY_22" outputName="PROC_QRY_22Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Find items">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_22>
      <urn:P1>pump</urn:P1>
    </urn:PROC_QRY_22>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_31" bindingOperationName="PROC_QRY_31" action="PROC_QRY_31" type="Request-Response" isOneWay="false" inputName="PROC_QRY_31" outputName="PROC_QRY_31Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Get an order">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_31>
      <urn:P1>50185</urn:P1>
    </urn:PROC_QRY_31>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_32" bindingOperationName="PROC_QRY_32" action="PROC_QRY_32" type="Request-Response" isOneWay="false" inputName="PROC_QRY_32" outputName="PROC_QRY_32Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="List a customer's unpaid orders">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_32>
      <urn:P1>1001</urn:P1>
      <urn:P2>S</urn:P2>
    </urn:PROC_QRY_32>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_QRY_33" bindingOperationName="PROC_QRY_33" action="PROC_QRY_33" type="Request-Response" isOneWay="false" inputName="PROC_QRY_33" outputName="PROC_QRY_33Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="List an order's lines">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_QRY_33>
      <urn:P1>50185</urn:P1>
    </urn:PROC_QRY_33>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_INS_41" bindingOperationName="PROC_INS_41" action="PROC_INS_41" type="Request-Response" isOneWay="false" inputName="PROC_INS_41" outputName="PROC_INS_41Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Open a draft">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_INS_41>
      <urn:P1>1001</urn:P1>
      <urn:P2>PO-7303</urn:P2>
    </urn:PROC_INS_41>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_INS_42" bindingOperationName="PROC_INS_42" action="PROC_INS_42" type="Request-Response" isOneWay="false" inputName="PROC_INS_42" outputName="PROC_INS_42Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Add a line to the stranded draft">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_INS_42>
      <urn:P1>50185</urn:P1>
      <urn:P2>BOLT-M8</urn:P2>
      <urn:P3>100</urn:P3>
    </urn:PROC_INS_42>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_UPD_43" bindingOperationName="PROC_UPD_43" action="PROC_UPD_43" type="Request-Response" isOneWay="false" inputName="PROC_UPD_43" outputName="PROC_UPD_43Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Finalize the stranded draft">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_UPD_43>
      <urn:P1>50185</urn:P1>
    </urn:PROC_UPD_43>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_UPD_44" bindingOperationName="PROC_UPD_44" action="PROC_UPD_44" type="Request-Response" isOneWay="false" inputName="PROC_UPD_44" outputName="PROC_UPD_44Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Cancel an open order">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_UPD_44>
      <urn:P1>50400</urn:P1>
    </urn:PROC_UPD_44>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_DEL_45" bindingOperationName="PROC_DEL_45" action="PROC_DEL_45" type="Request-Response" isOneWay="false" inputName="PROC_DEL_45" outputName="PROC_DEL_45Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Delete the stranded draft">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_DEL_45>
      <urn:P1>50185</urn:P1>
    </urn:PROC_DEL_45>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
    <con:operation name="PROC_UPD_47" bindingOperationName="PROC_UPD_47" action="PROC_UPD_47" type="Request-Response" isOneWay="false" inputName="PROC_UPD_47" outputName="PROC_UPD_47Response" receivesAttachments="false" sendsAttachments="false" anonymous="optional">
      <con:settings/>
      <con:call name="Release a hold">
        <con:settings/>
        <con:encoding>UTF-8</con:encoding>
        <con:endpoint>http://127.0.0.1:8000/</con:endpoint>
        <con:request><![CDATA[<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:urn="urn:ordsys:v2">
  <soapenv:Header/>
  <soapenv:Body>
    <urn:PROC_UPD_47>
      <urn:P1>1007</urn:P1>
      <urn:P2>A</urn:P2>
    </urn:PROC_UPD_47>
  </soapenv:Body>
</soapenv:Envelope>
]]></con:request>
      </con:call>
    </con:operation>
  </con:interface>
  <con:properties/>
  <con:wssContainer/>
</con:soapui-project>
