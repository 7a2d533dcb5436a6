<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The HAProxy package.

require_once __DIR__ . '/../network/filter.php';
require_once __DIR__ . '/check.php';
require_once __DIR__ . '/difference.php';
require_once __DIR__ . '/saved.php';

class PfkubeHaproxy extends PfkubeService {
    const SYNC_SCRIPT = '/usr/local/pkg/haproxy/haproxy_sync.sh';

    // By frontend, the route tables from before this job's change.
    private $earlier_tables;

    function title() { return 'HAProxy'; }
    function load() { return pfkube_include('/usr/local/pkg/haproxy/haproxy.inc'); }
    function unapplied_edits() { return file_exists('/var/run/haproxy.conf.dirty'); }
    function unapplied_rules() { return (new PfkubeFilter())->unapplied_edits(); }

    function needs() {
        return array_merge(
            ['haproxy_check_and_run', 'haproxy_writeconf', 'get_carp_interface_status', 'lock', 'unlock', 'mwexec_bg'],
            (new PfkubeFilter())->needs()
        );
    }

    function would_apply_edits() {
        $reloads_filter = $this->job['transparent'] && $this->state() !== 'standby';
        return $this->unapplied_edits() || ($reloads_filter && $this->unapplied_rules());
    }

    // An HA secondary keeps each list that the primary's section lacks, so an empty one must be there to replace it.
    function lasting_steps($path) {
        return self::syncs() && strpos($path, 'installedpackages/haproxy/ha_') === 0 ? 3 : 1;
    }

    private static function syncs() { return pfkube_get('installedpackages/haproxy/enablesync') !== null; }

    function state() {
        if (pfkube_get('installedpackages/haproxy/enable') === null) return 'disabled';
        $carp = pfkube_get('installedpackages/haproxy/carpdev');
        if ($carp !== null && !$this->is_master($carp)) return 'standby';
        return PfkubeHaproxyProcess::serving_pid() ? 'running' : 'stopped';
    }

    private function is_master($address) {
        foreach (pfkube_rows(pfkube_get('virtualip/vip')) as $vip) {
            if (($vip['mode'] ?? '') === 'carp' && ($vip['subnet'] ?? '') === $address) {
                return get_carp_interface_status("_vip{$vip['uniqid']}") === 'MASTER';
            }
        }
        return false;
    }

    // By backend of ours: the servers that drain, and if it has moved, the addresses that fail their health checks.
    function details() {
        $ours = $details = [];
        foreach (PfkubeHaproxySaved::backends() as $backend) {
            $lines = PfkubeHaproxySaved::raw_lines($backend);
            if ($this->is_ours($lines)) $ours[$backend['name']] = strpos($lines, ' moved=') !== false;
        }
        if (!$ours) return [];
        $process = new PfkubeHaproxyProcess();
        foreach ($process->servers() as $proxy => $servers) {
            $backend = PfkubeHaproxyRendering::name_of(PfkubeHaproxyRendering::section_of($proxy));
            foreach (isset($ours[$backend]) ? $servers : [] as $name => $server) {
                if ($process->is_leaving($proxy, $name)) {
                    $details['draining'][$backend][] = (string) $name;
                } elseif ($ours[$backend] && $server['is_down']) {
                    $details['down'][$backend][] = $server['address'];
                }
            }
        }
        return array_map(function ($by_backend) { return (object) $by_backend; }, $details);
    }

    function drift() {
        $ours = $this->our_sections();
        if (!$ours) return [];
        alias_make_table();
        return PfkubeHaproxyRendering::with_config(function ($saved) use ($ours) {
            $process = new PfkubeHaproxyProcess();
            $backends = PfkubeHaproxySaved::changeable_backends();
            $files = $process->files();
            $drift = [];
            foreach (array_intersect_key($ours, $saved->lines + $files->lines) as $section => $is_shared) {
                $is_in_step = $saved->has_settings_of($files, $section, $is_shared)
                    && $saved->contents($section) === $files->contents($section)
                    && (empty($backends[$section]) || $saved->server_lines($section) === $files->server_lines($section))
                    && $saved->has_settings_of($process->loaded(), $section, $is_shared);
                if (!$is_in_step) $drift[] = $section;
            }
            if (!$process->takes_commands()) return $drift;
            $difference = new PfkubeHaproxyDifference($process, $saved, array_keys($ours), $backends);
            return array_values(array_unique(array_merge($drift, $difference->stale())));
        });
    }

    // For each section that holds an entry of ours, whether its addresses are somebody else's concern.
    private function our_sections() {
        $ours = [];
        foreach (PfkubeHaproxySaved::frontends() as $frontend) {
            if (!$this->is_ours($frontend['desc'] ?? '')) continue;
            $ours['frontend ' . PfkubeHaproxySaved::parent_of($frontend)] = PfkubeHaproxySaved::is_shared($frontend);
        }
        foreach (PfkubeHaproxySaved::backends() as $backend) {
            if ($this->is_ours(PfkubeHaproxySaved::raw_lines($backend))) $ours["backend {$backend['name']}"] = false;
        }
        return $ours;
    }

    function check() {
        // The package takes aliases from a table, which pfSense fills when a request starts.
        alias_make_table();
        $this->refusals = (new PfkubeHaproxyCheck($this->job, $this->state()))->refusals();
        $applies = in_array($this->name, $this->order['apply'], true);
        if ($this->refusals || !$applies || !isset($this->job['tables'])) return;
        $process = new PfkubeHaproxyProcess();
        $judge = function ($saved) use ($process) {
            return self::difference($process, $saved)->obstacle($this->job['tables']);
        };
        $this->obstacle = $this->obstacle_in($process) ?: PfkubeHaproxyRendering::with_config($judge);
    }

    private function obstacle_in($process) {
        if ($this->state() !== 'running') return 'it does not run';
        $oldest = PfkubeHaproxyProcess::OLDEST;
        return $process->takes_commands() ? '' : "its version is {$process->version}, and the commands need {$oldest}";
    }

    private static function difference($process, $saved) {
        $backends = PfkubeHaproxySaved::changeable_backends();
        return new PfkubeHaproxyDifference($process, $saved, array_keys($saved->lines), $backends);
    }

    function apply() {
        alias_make_table();
        if (isset($this->job['tables']) && !$this->obstacle) {
            $lock = lock('haproxy', LOCK_EX);
            try {
                $this->obstacle = $this->change_running();
            } catch (PfkubeFailure $failure) {
                $this->obstacle = $failure->getMessage();
            } finally {
                unlock($lock);
            }
            if (!$this->obstacle) return $this->follow_up();
            $this->warnings[] = "HAProxy is reloaded after all, as {$this->obstacle}.";
        }
        $this->reload();
    }

    // Returns why it cannot, or "".
    private function change_running() {
        $process = new PfkubeHaproxyProcess();
        if ($obstacle = $this->obstacle_in($process)) return $obstacle;
        $process->record();
        haproxy_writeconf(PfkubeHaproxyRendering::LIVE);
        $saved = PfkubeHaproxyRendering::in(PfkubeHaproxyRendering::LIVE);
        $difference = self::difference($process, $saved);
        // A second call undoes the first.
        $tables = $this->earlier_tables ?? $this->job['tables'];
        if ($obstacle = $difference->obstacle($tables)) return $obstacle;
        $this->earlier_tables = $difference->present_tables();
        $difference->mend($tables);
        unset($difference);
        foreach (self::difference(new PfkubeHaproxyProcess(), $saved)->stale() as $section) {
            return "the {$section} still differs after the commands";
        }
        return '';
    }

    // What the package does along with a reload. Those of 2025 and later are copied by pfSense's own HA sync.
    private function follow_up() {
        if (function_exists('haproxy_updateocsp')) haproxy_updateocsp(false);
        if (self::syncs() && is_file(self::SYNC_SCRIPT)) mwexec_bg(self::SYNC_SCRIPT);
    }

    private function reload() {
        $state = $this->state();
        if ($state === 'disabled') {
            // Only when undoing the change that enabled it is there a process to stop.
            if (PfkubeHaproxyProcess::serving_pid()) haproxy_check_and_run($messages, true);
            return;
        }
        $before = PfkubeHaproxyProcess::serving_pid();
        // If the start fails, this process stays, and the files no longer tell what it has.
        if ($before) (new PfkubeHaproxyProcess())->try_to_record();
        // The package adds the output of each start to that global.
        $messages = $GLOBALS['haproxy_run_message'] = '';
        if (!haproxy_check_and_run($messages, true)) {
            $said = PfkubeHaproxyCheck::plain($messages);
            throw new PfkubeFailure("HAProxy did not start with the new config:\n{$said}");
        }
        $replaced = function () use ($before) {
            return !in_array(PfkubeHaproxyProcess::serving_pid(), [0, $before], true);
        };
        if ($state !== 'standby' && !$this->wait_for($replaced)) {
            throw new PfkubeFailure('No new HAProxy process answers after the reload. See the system log.');
        }
        @unlink(PfkubeHaproxyProcess::RECORD);
    }
}
PfkubeAgent::$services['haproxy'] = new PfkubeHaproxy();
