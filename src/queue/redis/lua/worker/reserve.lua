-- KEYS: none
-- ARGV: prefix, trial, token, kind, blob, bytes, budget
--
-- Gives 1 when a blob may be uploaded, and 0 while the budget is spent. A trial's first checkpoint must leave room for
-- its replacement. A model waits only for other models, which the coordinator frees whatever else happens.
-- @include fence

local kind, blob, bytes, budget = unpack(ARGV, 4, 7)
drop(key, 'upload')
if kind == 'model' and call('HEXISTS', key, 'model') == 1 then return 0 end
local copies = (kind == 'checkpoint' and call('HEXISTS', key, 'checkpoint') == 0) and 2 or 1
if spent() + copies * tonumber(bytes) > tonumber(budget) then
  if kind == 'checkpoint' or tonumber(call('HGET', db .. 'state', 'models') or 0) > 0 then return 0 end
  drop(key, 'checkpoint')
  call('HDEL', key, 'bundle')
end
call('HSET', key, 'upload', blob)
reserve(blob, bytes)
return 1
