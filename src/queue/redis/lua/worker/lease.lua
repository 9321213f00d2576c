-- KEYS: none
-- ARGV: '', key, owner, milliseconds
--
-- Takes or renews a lease for some milliseconds, or with 0 releases it. Gives 0 if another holds it.

local name, owner, ms = unpack(ARGV, 2, 4)
if (call('GET', name) or owner) ~= owner then return 0 end
if ms == '0' then call('DEL', name) else call('SET', name, owner, 'PX', ms) end
return 1
