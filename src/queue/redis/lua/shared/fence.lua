-- Ends the script, having changed nothing, unless the worker's token is still the trial's. It then gives `stopped` if
-- nobody needs the trial any more, and `lost` if it is another worker's to run.
local trial, token = ARGV[2], ARGV[3]
local key = db .. 'trial:' .. trial
local holder, job, finished = unpack(call('HMGET', key, 'token', 'job', 'finished'))
if holder ~= token then return (finished or not job) and 'stopped' or 'lost' end
