-- KEYS: none
-- ARGV: prefix, coordinator, last event handled, (trial, the event that finished it or had a part)...
--
-- Records that a coordinator has handled the events up to one, among them some trials' last. Gives the event to read on
-- from. Events stay until every coordinator that is there has seen them.
-- @include event-ids

local reader, handled = ARGV[2], ARGV[3]
local cursor = call('HGET', db .. 'readers', reader)
-- Starting with a deletion lets the script run, and free memory, while Redis is at its limit.
call('HDEL', db .. 'readers', reader)
local acknowledged = call('HGET', db .. 'state', 'acknowledged') or '0-0'
if not cursor or cursor == '' then cursor = acknowledged end
-- The event is unknown if Redis has lost its data since it was read.
if handled ~= '' and #call('XRANGE', db .. 'events', handled, handled) == 1 then
  cursor = handled
  if isEarlier(acknowledged, handled) then call('HSET', db .. 'state', 'acknowledged', handled) end
end
for index = 4, #ARGV, 2 do
  local key = db .. 'trial:' .. ARGV[index]
  local finished, part, model = unpack(call('HMGET', key, 'finished', 'part', 'model'))
  if model and (finished == ARGV[index + 1] or part == ARGV[index + 1]) then
    call('HINCRBY', db .. 'state', 'models', -1)
    drop(key, 'model')
  end
  if finished == ARGV[index + 1] then
    call('DEL', key)
    call('SREM', db .. 'held', ARGV[index])
  end
end
local oldest, others = cursor, call('HGETALL', db .. 'readers')
for index = 1, #others, 2 do
  if not isAlive(others[index]) then call('HDEL', db .. 'readers', others[index])
  elseif others[index + 1] ~= '' and isEarlier(others[index + 1], oldest) then oldest = others[index + 1] end
end
call('XTRIM', db .. 'events', 'MINID', oldest)
call('HSET', db .. 'readers', reader, cursor)
return cursor
