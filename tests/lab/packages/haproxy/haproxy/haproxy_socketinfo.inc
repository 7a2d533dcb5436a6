<?php
/* HAProxy's admin socket. */

/* Returns the reply's lines, the last of which may be false. A failure is printed, and gives an empty array. */
function haproxy_socket_command($command) {
	$lines = [];
	if (!file_exists('/tmp/haproxy.socket')) {
		return $lines;
	}
	$socket = @stream_socket_client('unix:///tmp/haproxy.socket', $number, $reason);
	if (!$socket) {
		echo "$reason ($number)<br />\n";
		return $lines;
	}
	fwrite($socket, "$command\n");
	while (!feof($socket)) {
		$lines[] = fgets($socket);
	}
	return $lines;
}
