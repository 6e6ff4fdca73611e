package dev.shoal.router.runtime;

import java.util.Map;

/**
 * What a login resolved to on the coordinator. Pooled connections are valid only while it is unchanged.
 *
 * @param defaults the settings of ALTER ROLE and ALTER DATABASE that apply to the login
 */
public record LoginIdentity(long roleOid, long databaseOid, Map<String, String> defaults) {
    boolean hasSameOids(LoginIdentity other) {
        return roleOid == other.roleOid && databaseOid == other.databaseOid;
    }
}
