// The changes that a worker makes in Redis.
import { type Script, script } from "./lua.js";
import { QUEUES, WORKERS } from "./names.js";

/** Logs that wait for an absent coordinator may take this much. */
const MOST_LOG_BYTES = 64 * 2 ** 20;

/** A script that gives null, and changes nothing, unless the worker's token is still the trial's. */
function fenced(name: string, body: string): Script {
  return script(
    name,
    `local trial, token = ARGV[2], ARGV[3]
local key = db .. 'trial:' .. trial
if call('HGET', key, 'token') ~= token then return false end
${body}`,
  );
}

/** Makes the job's lock token the trial's, which shuts out any earlier worker. Gives null for a job not to be run. */
export const BEGIN = script(
  "Begin",
  `local trial, token, job, worker = unpack(ARGV, 2, 5)
local key = db .. 'trial:' .. trial
local wanted, finished = unpack(call('HMGET', key, 'job', 'finished'))
if wanted ~= job or finished or call('GET', job .. ':lock') ~= token then return false end
drop(key, 'upload')
call('HSET', key, 'token', token, 'worker', worker)
return {call('HMGET', key, 'attempts', 'crashes', 'seconds', 'bundle'), call('HVALS', db .. 'steps:' .. trial)}`,
);

/**
 * BullMQ's own renewal gives up on a lock that has run out. This one takes the job back as long as no other worker has
 * it, so that an outage of Redis, in which every lock runs out, does not restart every trial.
 */
export const RENEW = fenced(
  "Renew",
  `local base, id, lockMs = unpack(ARGV, 4, 6)
local holder = call('GET', base .. id .. ':lock')
if holder and holder ~= token then return false end
call('SREM', base .. 'stalled', id)
if not holder and not call('LPOS', base .. 'active', id) then
  call('LREM', base .. 'wait', -1, id)
  call('LPUSH', base .. 'active', id)
end
call('SET', base .. id .. ':lock', token, 'PX', lockMs)
return 1`,
);

/** Sends events and log, and with them, by `kind`: `progress` alone, a `checkpoint`, the `finish`, or a `release`. */
export const REPORT = fenced(
  "Report",
  `local kind, events, log, bundle, attempts, crashes, seconds = unpack(ARGV, 4, 10)
call('HSET', key, 'attempts', attempts, 'crashes', crashes, 'seconds', seconds)
for index = 11, #ARGV, 2 do call('HSET', db .. 'steps:' .. trial, ARGV[index], ARGV[index + 1]) end
if log ~= '' then
  if tonumber(call('HGET', db .. 'state', 'logBytes') or 0) < ${MOST_LOG_BYTES} then
    call('HDEL', key, 'muted')
  elseif call('HSETNX', key, 'muted', 1) == 1 then
    log = 'sweep: some of this log is left out, because too much was waiting for the coordinator\\n'
  else
    log = ''
  end
  call('HINCRBY', db .. 'state', 'logBytes', #log)
end
local blob = bundle ~= '' and cjson.decode(bundle).blob
local whole = blob and call('HLEN', db .. 'blob:' .. blob) == cjson.decode(bundle).chunks
if whole and call('HGET', key, 'upload') == blob then
  call('HDEL', key, 'upload')
  drop(key, 'checkpoint')
  if kind == 'checkpoint' then
    call('HSET', key, 'checkpoint', blob, 'bundle', bundle)
  else
    call('HSET', key, 'model', blob)
    call('HINCRBY', db .. 'state', 'models', 1)
  end
end
if kind == 'finish' then
  retire(trial)
  call('HSET', key, 'finished', report(trial, events, log, bundle))
elseif events ~= '[]' or log ~= '' then
  report(trial, events, log, '')
end
if kind == 'release' then
  drop(key, 'upload')
  call('HDEL', key, 'token')
end
return 1`,
);

/**
 * Gives 1 when a blob may be uploaded, and 0 while the budget is spent. A trial's first checkpoint must leave room for
 * its replacement. A model waits only for other models, which the coordinator frees whatever else happens.
 */
export const RESERVE = fenced(
  "Reserve",
  `local kind, blob, bytes, budget = unpack(ARGV, 4, 7)
drop(key, 'upload')
local copies = (kind == 'checkpoint' and call('HEXISTS', key, 'checkpoint') == 0) and 2 or 1
if spent() + copies * tonumber(bytes) > tonumber(budget) then
  if kind == 'checkpoint' or tonumber(call('HGET', db .. 'state', 'models') or 0) > 0 then return 0 end
  drop(key, 'checkpoint')
  call('HDEL', key, 'bundle')
end
call('HSET', key, 'upload', blob)
reserve(blob, bytes)
return 1`,
);

export const PUT_CHUNK = fenced(
  "PutChunk",
  `if call('HGET', key, 'upload') == ARGV[4] then call('HSET', db .. 'blob:' .. ARGV[4], ARGV[5], ARGV[6]) end
return 1`,
);

/** BullMQ's check for stalled jobs leaves keys behind even when their queue has gone. */
export const FORGET_QUEUE = script(
  "ForgetQueue",
  `if call('HEXISTS', '${QUEUES}', ARGV[2]) == 0 then deleteQueue(ARGV[2]) end`,
);

/** Records a worker's heartbeat, if one is given, and gives those of all that are alive. */
export const HEARTBEATS = script(
  "Heartbeats",
  `local id, heartbeat, lifeMs = unpack(ARGV, 2, 4)
local entries, alive = call('HGETALL', '${WORKERS}'), {}
for index = 1, #entries, 2 do
  local deadline, text = string.match(entries[index + 1], '^(%d+) (.*)$')
  if entries[index] == id or tonumber(deadline) < now() or not isAlive(entries[index]) then
    call('HDEL', '${WORKERS}', entries[index])
  else
    table.insert(alive, text)
  end
end
if heartbeat then
  call('HSET', '${WORKERS}', id, string.format('%d ', now() + lifeMs) .. heartbeat)
  if call('PTTL', '${WORKERS}') < tonumber(lifeMs) then call('PEXPIRE', '${WORKERS}', lifeMs) end
  table.insert(alive, heartbeat)
end
return alive`,
);

/** Takes or renews a lease for some milliseconds, or with 0 releases it. Gives 0 if another holds it. */
export const LEASE = script(
  "Lease",
  `local name, owner, ms = unpack(ARGV, 2, 4)
if (call('GET', name) or owner) ~= owner then return 0 end
if ms == '0' then call('DEL', name) else call('SET', name, owner, 'PX', ms) end
return 1`,
);
