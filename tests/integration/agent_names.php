<?php
/* Prints as JSON the names that a file of agent code uses, and what this PHP and the agent's services make of them. */

$builtin = array_flip(get_defined_functions()['internal']);
require $argv[1];

$tokens = [];
foreach (token_get_all(file_get_contents($argv[1])) as $token) {
	if (!in_array($token[0], [T_WHITESPACE, T_COMMENT], true)) {
		$tokens[] = is_array($token) ? $token : [$token, $token];
	}
}

$found = ['extensions' => [], 'foreign' => [], 'guarded' => [], 'unknown_constants' => [], 'needs' => PfkubeAgent::NEEDS];
$not_global = [T_OBJECT_OPERATOR, T_DOUBLE_COLON, T_FUNCTION, T_NEW, T_CONST];
foreach ($tokens as $place => [$kind, $name]) {
	if ($kind !== T_STRING || in_array($tokens[$place - 1][0], $not_global, true)) {
		continue;
	}
	if ($tokens[$place + 1][0] !== '(') {
		if ($name === strtoupper($name) && !defined($name)) {
			$found['unknown_constants'][] = $name;
		}
	} elseif ($name === 'function_exists') {
		$found['guarded'][] = trim($tokens[$place + 2][1], "'");
	} elseif (isset($builtin[$name])) {
		$found['extensions'][] = (new ReflectionFunction($name))->getExtensionName();
	} elseif (!function_exists($name)) {
		$found['foreign'][] = $name;
	}
}
if (isset($argv[2])) {
	$found['needs'] = array_merge($found['needs'], PfkubeAgent::$services[$argv[2]]->needs());
}
echo json_encode($found);
