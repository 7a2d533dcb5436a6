<?php
/* XML-RPC values, with the quirks of the library that pfSense uses. */

function lab_xmlrpc_encode($value) {
	if (is_array($value)) {
		$keys = array_keys($value);
		if ($value === array_values($value) || $keys === range(1, count($value))) {
			return '<value><array><data>' . implode('', array_map('lab_xmlrpc_encode', $value)) . '</data></array></value>';
		}
		$members = '';
		foreach ($value as $name => $member) {
			$members .= '<member><name>' . lab_xmlrpc_escape($name) . '</name>' . lab_xmlrpc_encode($member) . '</member>';
		}
		return "<value><struct>$members</struct></value>";
	}
	$integer = is_int($value) && abs($value) > 0x7fffffff ? 'i8' : 'int';
	$type = ['string' => 'string', 'boolean' => 'boolean', 'integer' => $integer, 'double' => 'double'][gettype($value)] ?? '';
	if (!$type) {
		throw new Exception('A value of type ' . gettype($value) . ' has no XML-RPC form');
	}
	$text = is_string($value) ? lab_xmlrpc_escape($value) : $value + 0;
	return "<value><$type>$text</$type></value>";
}

/* Control bytes and invalid UTF-8 go out as they are, and spoil the document. */
function lab_xmlrpc_escape($text) {
	return strtr((string) $text, ['&' => '&amp;', '<' => '&lt;', '>' => '&gt;']);
}

function lab_xmlrpc_decode($value) {
	$typed = $value->children()[0] ?? null;
	$decoded = [];
	switch ($typed === null ? null : $typed->getName()) {
		case null:
			return (string) $value;
		case 'string':
			return (string) $typed;
		case 'boolean':
			return (string) $typed === '1';
		case 'int':
		case 'i4':
		case 'i8':
			return (int) $typed;
		case 'double':
			return (float) $typed;
		case 'array':
			foreach ($typed->data->value as $element) {
				$decoded[] = lab_xmlrpc_decode($element);
			}
			return $decoded;
		case 'struct':
			foreach ($typed->member as $member) {
				$decoded[(string) $member->name] = lab_xmlrpc_decode($member->value);
			}
			return $decoded;
		default:
			// base64 and dates arrive as objects, which no method accepts.
			return (object) ['scalar' => (string) $typed];
	}
}
