// The changes that a coordinator makes in Redis.
import { script } from "./lua.js";
import { NEWS, QUEUES } from "./names.js";

const FREE_UNUSED_INPUTS = `
local function freeUnusedInputs(sparing)
  local needed = {}
  for _, id in ipairs(call('HKEYS', db .. 'manifests')) do
    if id == sparing or tonumber(call('HGET', db .. 'uses', id) or 0) > 0 then
      for _, input in ipairs(cjson.decode(call('HGET', db .. 'manifests', id))) do needed[input.sha256] = true end
    else
      call('HDEL', db .. 'manifests', id)
      call('HDEL', db .. 'uses', id)
    end
  end
  for _, hash in ipairs(call('HKEYS', db .. 'inputs')) do
    if not needed[hash] then
      free(hash)
      call('HDEL', db .. 'inputs', hash)
    end
  end
end
`;

const IS_EARLIER = `
local function isEarlier(a, b)
  local aTime, aCount = string.match(a, '(%d+)-(%d+)')
  local bTime, bCount = string.match(b, '(%d+)-(%d+)')
  if aTime ~= bTime then return tonumber(aTime) < tonumber(bTime) end
  return tonumber(aCount) < tonumber(bCount)
end
`;

/**
 * Makes room for trials and their inputs. Gives the hashes of the inputs to ship and, for each trial, the id of the job
 * to add, or "" where it is held already. Gives null while the inputs do not fit.
 */
export const REGISTER = script(
  "Register",
  `${FREE_UNUSED_INPUTS}
local reader, queue, entry, batch, manifestId, manifest, limit = unpack(ARGV, 2, 8)
call('HSETNX', db .. 'readers', reader, '')
call('HSETNX', db .. 'manifests', manifestId, manifest)
local missing, hashes, bytes = {}, {}, 0
for _, input in ipairs(cjson.decode(manifest)) do
  local state = call('HGET', db .. 'inputs', input.sha256)
  if input.shipped and state ~= 'ready' and not missing[input.sha256] then
    missing[input.sha256] = input.bytes
    table.insert(hashes, input.sha256)
    if not state then bytes = bytes + input.bytes end
  end
end
if bytes > 0 and spent() + bytes > tonumber(limit) then
  freeUnusedInputs(manifestId)
  if spent() + bytes > tonumber(limit) then return false end
end
for _, hash in ipairs(hashes) do
  reserve(hash, string.format('%d', missing[hash]))
  call('HSET', db .. 'inputs', hash, 'shipping')
end
call('SADD', db .. 'queues', queue)
if call('HSETNX', '${QUEUES}', queue, entry) == 1 then call('PUBLISH', '${NEWS}', 'queues') end

local base, ids = 'bull:' .. queue .. ':', {}
for index = 9, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished = unpack(call('HMGET', key, 'job', 'finished'))
  if not job then
    -- Each batch has job ids of its own, so a job that is left over from an earlier one neither blocks nor runs.
    job = base .. trial .. '-' .. batch
    call('HSET', key, 'job', job, 'manifest', manifestId)
    call('HINCRBY', db .. 'uses', manifestId, 1)
    call('SADD', db .. 'held', trial)
  end
  table.insert(ids, (finished or call('EXISTS', job) == 1) and '' or string.sub(job, #base + 1))
end
return {hashes, ids}`,
);

export const PUT_INPUT_CHUNK = script(
  "PutInputChunk",
  `if call('HEXISTS', db .. 'inputs', ARGV[2]) == 1 then call('HSET', db .. 'blob:' .. ARGV[2], ARGV[3], ARGV[4]) end`,
);

/** Gives 0 if the input has not all of its chunks, as when Redis was killed and forgot some. */
export const INPUT_READY = script(
  "InputReady",
  `local hash, chunks = ARGV[2], tonumber(ARGV[3])
if call('HEXISTS', db .. 'inputs', hash) == 0 or call('HLEN', db .. 'blob:' .. hash) ~= chunks then return 0 end
call('HSET', db .. 'inputs', hash, 'ready')
return 1`,
);

export const HOLDING = script(
  "Holding",
  `local held = {}
for index = 2, #ARGV do
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. ARGV[index], 'job', 'finished'))
  if finished or (job and call('EXISTS', job) == 1) then table.insert(held, ARGV[index]) end
end
return held`,
);

/** Ends trials at once, whether their workers are alive or not. A worker discards a stopped trial's job unrun. */
export const STOP = script(
  "Stop",
  `for index = 2, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished, token, attempts, seconds, worker =
    unpack(call('HMGET', key, 'job', 'finished', 'token', 'attempts', 'seconds', 'worker'))
  if job and not finished then
    local outcome = string.format('{"state":"stopped","attempts":%s,"seconds":%s,"worker":%s,"steps":[%s]}',
      attempts or '0', seconds or '0', cjson.encode(worker or ''), table.concat(call('HVALS', db .. 'steps:' .. trial), ','))
    retire(trial)
    local event = '[{"type":"finished","trial":' .. cjson.encode(trial) .. ',"outcome":' .. outcome .. '}]'
    call('HSET', key, 'finished', report(trial, event, '', ''))
    if token then call('PUBLISH', '${NEWS}', 'stop ' .. token) end
  end
end`,
);

/**
 * Records that a coordinator has handled the events up to one, among them some trials' last. Gives the event to read on
 * from. Events stay until every coordinator that is there has seen them.
 */
export const ACKNOWLEDGE = script(
  "Acknowledge",
  `${IS_EARLIER}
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
  local finished, model = unpack(call('HMGET', key, 'finished', 'model'))
  if finished == ARGV[index + 1] then
    if model then call('HINCRBY', db .. 'state', 'models', -1) end
    free(model)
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
return cursor`,
);

/** Takes events' ids and log sizes, and gives the ids of those whose logs no other coordinator has written. */
export const CLAIM_LOGS = script(
  "ClaimLogs",
  `${IS_EARLIER}
call('HDEL', db .. 'state', '')
local logged, mine = call('HGET', db .. 'state', 'logged') or '0-0', {}
for index = 2, #ARGV, 2 do
  if isEarlier(logged, ARGV[index]) then
    table.insert(mine, ARGV[index])
    call('HSET', db .. 'state', 'logged', ARGV[index])
    call('HINCRBY', db .. 'state', 'logBytes', '-' .. ARGV[index + 1])
  end
end
return mine`,
);

/** The last coordinator of a database to leave removes whatever no trial needs. */
export const TIDY = script(
  "Tidy",
  `${FREE_UNUSED_INPUTS}
call('HDEL', db .. 'readers', ARGV[2])
for _, reader in ipairs(call('HKEYS', db .. 'readers')) do
  if isAlive(reader) then return end
end
call('DEL', db .. 'readers')
for _, trial in ipairs(call('SMEMBERS', db .. 'held')) do
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'finished'))
  -- Its coordinator ended between making room for it and adding its job.
  if job and not finished and call('EXISTS', job) == 0 then
    retire(trial)
    call('DEL', db .. 'trial:' .. trial)
    call('SREM', db .. 'held', trial)
  end
end
freeUnusedInputs()
if call('EXISTS', db .. 'held') == 1 then return end
for _, queue in ipairs(call('SMEMBERS', db .. 'queues')) do deleteQueue(queue) end
for index = 3, #ARGV do deleteQueue(ARGV[index]) end
call('UNLINK', db .. 'events', db .. 'state', db .. 'queues', db .. 'uses')`,
);
