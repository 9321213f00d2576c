-- KEYS: none
-- ARGV: prefix, (event, bytes)...
--
-- Takes events' ids and log sizes, and gives the ids of those whose logs no other coordinator has written.
-- @include event-ids

call('HDEL', db .. 'state', '')
local logged, mine = call('HGET', db .. 'state', 'logged') or '0-0', {}
for index = 2, #ARGV, 2 do
  if isEarlier(logged, ARGV[index]) then
    table.insert(mine, ARGV[index])
    call('HSET', db .. 'state', 'logged', ARGV[index])
    call('HINCRBY', db .. 'state', 'logBytes', '-' .. ARGV[index + 1])
  end
end
return mine
