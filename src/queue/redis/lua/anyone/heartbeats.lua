-- KEYS: none
-- ARGV: ''
-- @include living

return living(WORKERS)
