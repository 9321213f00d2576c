-- KEYS: none
-- ARGV: prefix, trial, token, job's key, worker
--
-- Makes the job's lock token the trial's, which shuts out any earlier worker. Gives null for a job not to be run.

local trial, token, job, worker = unpack(ARGV, 2, 5)
local key = db .. 'trial:' .. trial
local wanted, finished = unpack(call('HMGET', key, 'job', 'finished'))
if wanted ~= job or finished or call('GET', job .. ':lock') ~= token then return false end
drop(key, 'upload')
call('HSET', key, 'token', token, 'worker', worker)
return {call('HMGET', key, 'attempts', 'crashes', 'seconds', 'bundle'), call('HVALS', db .. 'steps:' .. trial)}
