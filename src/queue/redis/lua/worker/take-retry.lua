-- KEYS: none
-- ARGV: prefix, trial, token, queue, crashes, milliseconds
--
-- Locks the job of a trial that was set aside, and gives its id. Gives null if the trial has been tried since the worker
-- looked, since the worker might then not be the one to have it.
-- @include bullmq

local trial, token, queue, crashes, ms = unpack(ARGV, 2, 6)
local job, spent = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'crashes'))
if not job or spent ~= crashes then return false end
if call('HDEL', RETRIES .. queue, trial) == 0 and holderOf(job) ~= token then return false end
return holdJob(job, token, ms) and select(2, queueAndIdOf(job))
