-- Ends the script with null, having changed nothing, unless the worker's token is still the trial's.
local trial, token = ARGV[2], ARGV[3]
local key = db .. 'trial:' .. trial
if call('HGET', key, 'token') ~= token then return false end
