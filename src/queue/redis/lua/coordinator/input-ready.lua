-- KEYS: none
-- ARGV: prefix, hash, chunks
--
-- Gives 0 if the input has not all of its chunks, as when Redis was killed and forgot some.

local hash, chunks = ARGV[2], tonumber(ARGV[3])
if call('HEXISTS', db .. 'inputs', hash) == 0 or call('HLEN', db .. 'blob:' .. hash) ~= chunks then return 0 end
call('HSET', db .. 'inputs', hash, 'ready')
return 1
