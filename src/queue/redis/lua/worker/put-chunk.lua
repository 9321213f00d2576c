-- KEYS: none
-- ARGV: prefix, trial, token, blob, field, chunk
-- @include fence

if call('HGET', key, 'upload') == ARGV[4] then call('HSET', db .. 'blob:' .. ARGV[4], ARGV[5], ARGV[6]) end
return 1
