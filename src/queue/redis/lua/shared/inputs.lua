-- Frees the inputs that no trial needs, except those of the manifest `sparing`.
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
