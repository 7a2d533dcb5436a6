<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The package's entries in the config.

require_once __DIR__ . '/../core/config.php';

class PfkubeHaproxySaved {
    const FRONTENDS = 'installedpackages/haproxy/ha_backends/item';

    static function frontends() { return pfkube_rows(pfkube_get(self::FRONTENDS)); }
    static function backends() { return pfkube_rows(pfkube_get('installedpackages/haproxy/ha_pools/item')); }
    static function raw_lines($backend) { return base64_decode($backend['advanced_backend'] ?? ''); }
    static function is_shared($frontend) { return ($frontend['secondary'] ?? '') === 'yes'; }

    static function parent_of($frontend) {
        return self::is_shared($frontend) ? $frontend['primary_frontend'] : $frontend['name'];
    }

    // By backend section, whether it has any owner's marker and only addresses. A name can resolve otherwise later.
    static function changeable_backends() {
        $backends = [];
        foreach (self::backends() as $backend) {
            $names = array_filter(pfkube_rows(pfkube_dig($backend, 'ha_servers/item')), function ($server) {
                return !@inet_pton($server['address'] ?? '');
            });
            $is_marked = strpos(self::raw_lines($backend), '[pfkube') !== false;
            $backends["backend {$backend['name']}"] = $is_marked && !$names;
        }
        return $backends;
    }
}
