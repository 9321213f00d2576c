-- KEYS: none
-- ARGV: prefix, hash, field, chunk

if call('HEXISTS', db .. 'inputs', ARGV[2]) == 1 then call('HSET', db .. 'blob:' .. ARGV[2], ARGV[3], ARGV[4]) end
