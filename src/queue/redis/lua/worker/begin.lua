-- KEYS: none
-- ARGV: prefix, trial, token, queue, job's id, worker
--
-- Makes the job's lock token the trial's, which shuts out any earlier worker. Gives null for a job not to be run.
-- @include bullmq

local trial, token, queue, id, worker = unpack(ARGV, 2, 6)
local key = db .. 'trial:' .. trial
local job, finished, earlier = unpack(call('HMGET', key, 'job', 'finished', 'token'))
if job ~= jobOf(queue, id) or finished or holderOf(job) ~= token then return false end
drop(key, 'upload')
-- A worker that gives a trial back takes its token along.
if earlier and earlier ~= token then call('HINCRBY', key, 'deaths', 1) end
call('HSET', key, 'token', token, 'worker', worker)
local counts = call('HMGET', key, 'attempts', 'crashes', 'deaths', 'seconds', 'setbacks', 'bundle')
return {counts, call('HVALS', db .. 'steps:' .. trial)}
