-- KEYS: none
-- ARGV: ''
--
-- Gives the heartbeats of the living workers, and those of the missing.
-- @include living

return {living(WORKERS)}
