<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The HAProxy process that serves, and a record of what it was given and cannot be asked.

require_once __DIR__ . '/socket.php';
require_once __DIR__ . '/rendering.php';

class PfkubeHaproxyProcess {
    // Earlier versions lack commands, or miss a path in a map that is being replaced.
    const OLDEST = '2.6.12';
    const RECORD = '/var/run/pfkube-haproxy.loaded';

    // A pid of 0 is no process.
    public $pid, $version;
    // By backend and running server, the saved server's name, and "joining" or since when it is leaving.
    public $origins = [], $phases = [];
    private $uptime, $loaded, $files;

    function __construct() {
        $info = self::info() + ['Pid' => 0, 'Uptime_sec' => 0, 'Version' => '0'];
        [$this->pid, $this->uptime] = [(int) $info['Pid'], (int) $info['Uptime_sec']];
        $this->version = strtok($info['Version'], '-');
        $record = json_decode(pfkube_read(self::RECORD), true);
        if (!$record || $record['pid'] !== $this->pid || $record['uptime'] > $this->uptime) return;
        [$this->origins, $this->phases] = [$record['origins'], $record['phases']];
        $this->loaded = new PfkubeHaproxyRendering();
        foreach ($record['loaded'] as $part => $value) $this->loaded->$part = $value;
    }

    // Asked of the daemon: an old process that only drains its connections does not count.
    static function serving_pid() { return (int) (self::info()['Pid'] ?? 0); }

    private static function info() {
        $info = [];
        foreach (PfkubeHaproxySocket::ask('show info') as $line) {
            [$key, $value] = explode(': ', "{$line}: ");
            $info[$key] = $value;
        }
        return $info;
    }

    function takes_commands() { return version_compare($this->version, self::OLDEST, '>='); }

    // What pfSense would start it with, unless it renders the config first.
    function files() { return $this->files = $this->files ?? PfkubeHaproxyRendering::in(PfkubeHaproxyRendering::LIVE); }

    // What it started with, and the servers and certificates that it has had since. Empty if that is not known.
    function loaded() {
        if ($this->loaded) return $this->loaded;
        // Files are newer than the process after a start that failed.
        clearstatcache();
        $started = @filemtime('/var/run/haproxy.pid');
        $is_known = !$started || @filemtime(PfkubeHaproxyRendering::LIVE . '/haproxy.cfg') <= $started;
        $this->loaded = $is_known ? clone $this->files() : new PfkubeHaproxyRendering();
        return $this->loaded;
    }

    // Called before the files or the process change, so that a run which is cut off leaves no doubt.
    function record() {
        if (!$this->try_to_record()) throw new PfkubeFailure('the file ' . self::RECORD . ' cannot be written');
    }

    function try_to_record() {
        $record = ['pid' => $this->pid, 'uptime' => $this->uptime, 'loaded' => $this->loaded()];
        $record += ['origins' => $this->origins, 'phases' => $this->phases];
        $text = json_encode($record, JSON_INVALID_UTF8_SUBSTITUTE);
        $draft = self::RECORD . '.new';
        return @file_put_contents($draft, $text) === strlen($text) && rename($draft, self::RECORD);
    }

    // By backend and name.
    function servers() {
        $servers = [];
        foreach (PfkubeHaproxySocket::ask('show servers state') as $line) {
            $fields = explode(' ', $line);
            if (count($fields) < 19 || $fields[0] === '#') continue;
            $servers[$fields[1]][$fields[3]] = [
                'address' => $fields[4], 'port' => $fields[18], 'is_down' => $fields[5] === '0',
                // Put into maintenance, or set to drain, by a command.
                'is_held' => ((int) $fields[6] & 0x09) !== 0,
            ];
        }
        return $servers;
    }

    function is_leaving($proxy, $name) { return is_int($this->phases[$proxy][$name] ?? null); }
}
