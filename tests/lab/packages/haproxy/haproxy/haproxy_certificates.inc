<?php
/* Certificate files, crt-lists and the host ACLs that come from certificates. */

function lab_haproxy_pem($section, $refid, $field) {
	return base64_decode(lab_find_reference($section, $refid)['item'][$field] ?? '');
}

/* The certificate, its key, and its chain without the root. An empty line can separate them. */
function lab_haproxy_write_certificate($path, $refid) {
	$entry = lab_find_reference('cert', $refid)['item'];
	$parts = [base64_decode($entry['crt'] ?? ''), base64_decode($entry['prv'] ?? '')];
	for ($depth = 0; $depth < 8 && ($entry = lab_find_reference('ca', $entry['caref'] ?? '')['item']); $depth++) {
		$issuer = openssl_x509_parse(base64_decode($entry['crt']));
		if ($issuer && $issuer['subject'] !== $issuer['issuer']) {
			$parts[] = base64_decode($entry['crt']);
		}
	}
	safe_mkdir(dirname($path));
	file_put_contents($path, implode("\r\n", $parts));
	return $path;
}

function lab_haproxy_write_authorities($path, $section, $refids) {
	$field = $section === 'crl' ? 'text' : 'crt';
	file_put_contents($path, lab_lines(array_map(fn($refid) => lab_haproxy_pem($section, $refid, $field), $refids)));
	return $path;
}

function lab_haproxy_extra_certificates($frontend) {
	return array_column(lab_list($frontend, 'ha_certificates', 'item'), 'ssl_certificate');
}

/* The words that make a frontend ask its clients for a certificate. */
function lab_haproxy_client_checks($directory, $frontend) {
	$words = [];
	if ($refids = array_column(lab_list($frontend, 'clientcert_ca', 'item'), 'cert_ca')) {
		$words[] = 'ca-file ' . lab_haproxy_write_authorities("$directory/clientca_{$frontend['name']}.pem", 'ca', $refids);
		$words[] = ($frontend['sslclientcert-none'] ?? '') === 'yes' ? 'verify optional' : 'verify required';
	}
	if ($refids = array_column(lab_list($frontend, 'clientcert_crl', 'item'), 'cert_crl')) {
		$words[] = 'crl-file ' . lab_haproxy_write_authorities("$directory/clientcrl_{$frontend['name']}.pem", 'crl', $refids);
	}
	return lab_words($words);
}

/* Writes the crt-list of a group, and returns the words that a TLS bind needs. */
function lab_haproxy_tls_options($directory, $primary, $members) {
	$name = $primary['name'];
	$list = '';
	foreach ($members as $member) {
		$is_primary = $member['name'] === $name;
		if (!$is_primary && ($member['ssloffload'] ?? '') !== 'yes') {
			continue;
		}
		// The brackets are always there, and a space leads what is in them.
		$options = rtrim(' ' . lab_words([$member['ssl_crtlist_advanced'] ?? '', lab_haproxy_client_checks($directory, $member)]));
		[$own, $extra] = [$member['ssloffloadcert'] ?? '', lab_haproxy_extra_certificates($member)];
		foreach ($is_primary ? [$own, ...$extra] : [...$extra, $own] as $position => $refid) {
			$file = $is_primary && $position === 0 ? "$name.pem" : "$name/{$member['name']}_$refid.pem";
			$path = lab_haproxy_write_certificate("$directory/$file", $refid);
			$list .= "$path [$options] " . ($member['sslsnifilter'] ?? '') . "\r\n";
		}
	}
	file_put_contents("$directory/$name.crt_list", $list);
	return lab_words([$primary['dcertadv'] ?? '', "ssl crt-list $directory/$name.crt_list", lab_haproxy_client_checks($directory, $primary)]);
}

/* A host regex for each name that a member's certificate ACL flags select. */
function lab_haproxy_certificate_patterns($member) {
	if (($member['secondary'] ?? '') === 'yes' && ($member['ssloffload'] ?? '') !== 'yes') {
		return [];
	}
	$names = [];
	$sets = ['ssloffloadacl' => [$member['ssloffloadcert'] ?? ''], 'ssloffloadacladditional' => lab_haproxy_extra_certificates($member)];
	foreach ($sets as $flag => $refids) {
		foreach ($refids as $refid) {
			$certificate = @openssl_x509_parse(lab_haproxy_pem('cert', $refid, 'crt'));
			if (($member[$flag] ?? '') === 'yes' && isset($certificate['subject']['CN'])) {
				$names[] = $certificate['subject']['CN'];
			}
			if (($member["{$flag}_an"] ?? '') === 'yes') {
				preg_match_all('/DNS:([^,\s]+)/', $certificate['extensions']['subjectAltName'] ?? '', $found);
				array_push($names, ...$found[1]);
			}
		}
	}
	return array_map(fn($name) => '^' . strtr($name, ['.' => '\.', '*' => '([^\.]*)']) . '(:([0-9]){1,5})?$', $names);
}
