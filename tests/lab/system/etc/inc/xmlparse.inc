<?php
/* config.xml to a tree and back, with the same losses as on pfSense. */
require_once 'util.inc';

function listtags() {
	$names = 'acls alias aliasurl allowedip allowedhostname authserver bridged build_port_path ca cacert cert crl clone
		config container columnitem checkipservice depends_on_package disk dnsserver dnsupdate domainoverrides dyndns
		earlyshellcmd element encryption-algorithm-option field fieldname gateway_item gateway_group gif gre group
		hash-algorithm-option hosts ifgroupentry igmpentry interface_array item key lagg lbaction lbpool l7rules
		lbprotocol member menu tab mobilekey monitor_type mount npt ntpserver onetoone openvpn-server openvpn-client
		openvpn-csc option package passthrumac phase1 phase2 ppp pppoe priv proxyarpnet pool qinqentry queue pages pipe
		radnsserver roll route row rrddatafile rule schedule service servernat servers sshkeyfile serversdisabled
		shellcmd staticmap subqueue switch swport timerange tunnel user vip virtual_server vlan vlangroup voucherdbfile
		vxlan wgpeer winsserver wolentry widget xmldatafile';
	return array_flip(preg_split('/\s+/', $names . (lab_is_modern() ? ' laggroup mobilegroup' : '')));
}

function is_cdata_entity($tag) {
	$starts = 'aclname|auth_pass|auth_prompt|auth_user|certca|certname|city|common_name|descr|detail|email'
		. '|encryption_password|hint|ldap_(attr|authcn|based|bind|extended_query|filter|pam_groupdn|pass|user)|ldapbind'
		. '|login_banner|organization|password|rangedescr|state|text|username|varusersusername|varuserspassword'
		. (lab_is_modern() ? '|proxypass|proxyuser' : '');
	return preg_match("/^($starts)/", $tag) === 1;
}

/* The 2.7 profile writes HTML's named entities, which no XML parser knows. */
function lab_entity_flags() {
	return ENT_QUOTES | ENT_SUBSTITUTE | (lab_is_modern() ? ENT_XML1 : ENT_HTML401);
}

class LabConfigWriter {
	public $text = '';
	private $lists;
	private $flags;
	private $cdata = [];

	public function __construct() {
		$this->lists = listtags();
		$this->flags = lab_entity_flags();
	}

	public function element($tag, $value, $indent) {
		if ($value === false) {
			return;
		}
		if ($value === true || $value === '' || $value === []) {
			$this->text .= "$indent<$tag></$tag>\n";
		} elseif (is_array($value)) {
			$this->text .= "$indent<$tag>\n";
			foreach ($value as $key => $child) {
				foreach (is_array($child) && isset($this->lists[strtolower($key)]) ? $child : [$child] as $each) {
					$this->element($key, $each, "$indent\t");
				}
			}
			$this->text .= "$indent</$tag>\n";
		} else {
			$escaped = htmlentities((string) $value, $this->flags);
			$body = ($this->cdata[$tag] ??= is_cdata_entity($tag)) ? "<![CDATA[$escaped]]>" : $escaped;
			$this->text .= "$indent<$tag>$body</$tag>\n";
		}
	}
}

class LabConfigReader {
	public $value = null;
	private $parents = [];
	private $lists;
	private $flags;

	public function __construct() {
		$this->lists = listtags();
		$this->flags = lab_entity_flags();
	}

	public function open($parser, $name) {
		$tag = strtolower($name);
		if (!isset($this->lists[$tag]) && isset($this->value[$tag])) {
			throw new Exception("XML error: $name is repeated on line " . xml_get_current_line_number($parser));
		}
		$this->parents[] = $this->value;
		$this->value = null;
	}

	public function close($parser, $name) {
		$tag = strtolower($name);
		$child = $this->value ?? '';
		$this->value = array_pop($this->parents);
		if (!isset($this->lists[$tag])) {
			$this->value[$tag] = $child;
		} elseif ($child === '') {
			$this->value[$tag] ??= [];
		} else {
			$this->value[$tag][] = $child;
		}
	}

	/* Text arrives in pieces, split at entities and at read boundaries. Trimming each piece is what loses newlines. */
	public function text($parser, $piece) {
		$piece = trim($piece, "\t\n\r");
		if (is_string($this->value)) {
			$this->value .= html_entity_decode($piece, $this->flags);
		} elseif (trim($piece, ' ') !== '') {
			$this->value = html_entity_decode($piece, $this->flags);
		}
	}
}

function dump_xml_config($tree, $root) {
	$writer = new LabConfigWriter();
	$writer->text = "<?xml version=\"1.0\"?>\n";
	$writer->element($root, $tree, '');
	return $writer->text;
}

function parse_xml_config($path, $root) {
	$file = @fopen($path, 'r');
	if (!$file) {
		log_error("Cannot open $path");
		return -1;
	}
	$reader = new LabConfigReader();
	$parser = xml_parser_create();
	xml_set_element_handler($parser, [$reader, 'open'], [$reader, 'close']);
	xml_set_character_data_handler($parser, [$reader, 'text']);
	try {
		while (($block = fread($file, 4096)) !== '') {
			if (!xml_parse($parser, $block, feof($file))) {
				log_error("XML error in $path, line " . xml_get_current_line_number($parser));
				return -1;
			}
		}
	} catch (Exception $error) {
		if (!lab_is_modern()) {
			throw $error;
		}
		log_error($error->getMessage());
		return -1;
	}
	foreach ((array) $root as $name) {
		if (!empty($reader->value[$name])) {
			return $reader->value[$name];
		}
	}
	return -1;
}
