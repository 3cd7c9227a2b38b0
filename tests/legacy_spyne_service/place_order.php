<?php
// Calls every operation from the WSDL alone, and prints what came back as JSON.
[, $wsdl, $endpoint] = $argv;
$client = new SoapClient($wsdl, [
    'location' => $endpoint,
    'cache_wsdl' => WSDL_CACHE_NONE,
    'features' => SOAP_SINGLE_ELEMENT_ARRAYS,
]);

$seen = [];
$seen['customer'] = $client->PROC_QRY_11(['P1' => 1004]);
$seen['customers'] = $client->PROC_QRY_12(['P1' => 'CAFÉ']);
$seen['items'] = $client->PROC_QRY_22([]);

$order = $client->PROC_INS_41(['P1' => 1001, 'P2' => 'réf <php>'])->F1;
$client->PROC_INS_42(['P1' => $order, 'P2' => 'ROPE-12', 'P3' => 2]);
$seen['total'] = $client->PROC_UPD_43(['P1' => $order]);
$seen['item'] = $client->PROC_QRY_21(['P1' => 'ROPE-12']);
$seen['lines'] = $client->PROC_QRY_33(['P1' => $order]);
$client->PROC_UPD_44(['P1' => $order]);
$seen['order'] = $client->PROC_QRY_31(['P1' => $order]);

$client->PROC_UPD_47(['P1' => 1004, 'P2' => 'A']);
$draft = $client->PROC_INS_41(['P1' => 1004])->F1;
$client->PROC_INS_42(['P1' => $draft, 'P2' => 'BOLT-M8', 'P3' => 1]);
try {
    $client->PROC_UPD_43(['P1' => $draft]);
} catch (SoapFault $fault) {
    $seen['fault'] = [$fault->faultstring, $fault->detail];
}
$client->PROC_DEL_45(['P1' => $draft]);
$seen['drafts'] = $client->PROC_QRY_32(['P1' => 1004, 'P2' => 'I']);

echo json_encode($seen, JSON_THROW_ON_ERROR);
