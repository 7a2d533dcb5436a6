<?php
/* Certificate files, crt-lists and the host ACLs that come from certificates. */

function lab_haproxy_pem($section, $refid, $field) {
	return base64_decode(lab_find_reference($section, $refid)['item'][$field] ?? '');
}

/* The certificate, its chain without the root, and its key. */
function lab_haproxy_write_certificate($path, $refid) {
	$entry = lab_find_reference('cert', $refid)['item'];
	$parts = [base64_decode($entry['crt'] ?? '')];
	for ($depth = 0; $depth < 8 && ($entry = lab_find_reference('ca', $entry['caref'] ?? '')['item']); $depth++) {
		$issuer = openssl_x509_parse(base64_decode($entry['crt']));
		if ($issuer && $issuer['subject'] !== $issuer['issuer']) {
			$parts[] = base64_decode($entry['crt']);
		}
	}
	safe_mkdir(dirname($path));
	file_put_contents($path, lab_lines([$parts, lab_haproxy_pem('cert', $refid, 'prv')]));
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

/* Writes the crt-list of a group, and returns the words that a TLS bind needs. */
function lab_haproxy_tls_options($directory, $primary, $members) {
	$name = $primary['name'];
	$lines = [];
	foreach ($members as $member) {
		$is_primary = $member['name'] === $name;
		if (!$is_primary && ($member['ssloffload'] ?? '') !== 'yes') {
			continue;
		}
		$options = empty($member['ssl_crtlist_advanced']) ? null : "[{$member['ssl_crtlist_advanced']}]";
		foreach ([$member['ssloffloadcert'] ?? '', ...lab_haproxy_extra_certificates($member)] as $position => $refid) {
			$file = $is_primary && $position === 0 ? "$name.pem" : "$name/{$member['name']}_$refid.pem";
			$path = lab_haproxy_write_certificate("$directory/$file", $refid);
			$lines[] = lab_words([$path, $options, $member['sslsnifilter'] ?? '']);
		}
	}
	file_put_contents("$directory/$name.crt_list", lab_lines($lines));

	$words = [$primary['dcertadv'] ?? '', "ssl crt-list $directory/$name.crt_list"];
	if ($refids = array_column(lab_list($primary, 'clientcert_ca', 'item'), 'cert_ca')) {
		$words[] = 'ca-file ' . lab_haproxy_write_authorities("$directory/clientca_$name.pem", 'ca', $refids) . ' verify required';
	}
	if ($refids = array_column(lab_list($primary, 'clientcert_crl', 'item'), 'cert_crl')) {
		$words[] = 'crl-file ' . lab_haproxy_write_authorities("$directory/clientcrl_$name.pem", 'crl', $refids);
	}
	return lab_words($words);
}

/* A host regex for each name that a member's certificate ACL flags select. */
function lab_haproxy_certificate_patterns($member) {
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
