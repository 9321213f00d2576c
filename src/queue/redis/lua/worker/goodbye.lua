-- KEYS: none
-- ARGV: '', worker, its machine's key
--
-- The last worker to leave takes the missing ones' heartbeats along.
-- @include living

for _, key in ipairs({WORKERS, ARGV[3]}) do
  call('HDEL', key, ARGV[2])
  if #living(key) == 0 then call('DEL', key) end
end
