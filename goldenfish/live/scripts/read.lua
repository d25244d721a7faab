-- Give items: those in `names`, those that the index sets select, and with `all` every one.
-- Of an item whose version the client knows, only the name is given.
if request.generation ~= '' and is_outdated() then
  return {'outdated'}
end

local function is_in_any(name, sets)
  for _, set in ipairs(sets) do
    if redis.call('SISMEMBER', key(set), name) == 1 then
      return true
    end
  end
  return false
end

local function is_selected(name)
  for _, sets in ipairs(request.groups) do
    if not is_in_any(name, sets) then
      return false
    end
  end
  return true
end

local wanted = {}
for _, name in ipairs(request.all and redis.call('SMEMBERS', ITEMS) or {}) do
  wanted[name] = true
end
for _, name in ipairs(request.all and redis.call('ZRANGE', RANKS, 0, -1) or {}) do
  wanted[name] = true
end
for _, name in ipairs(request.names or {}) do
  wanted[name] = true
end
for _, name in ipairs(request.groups and redis.call('ZRANGEBYSCORE', RANKS, request.lowest_rank, '+inf') or {}) do
  wanted[name] = wanted[name] or is_selected(name)
end

for name, is_wanted in pairs(wanted) do
  if is_wanted then
    need(name)
  end
end
if #undeclared > 0 then
  return {'undeclared', undeclared}
end

local found = {}
for name, is_wanted in pairs(wanted) do
  if is_wanted and is_hash(key(name)) then
    table.insert(found, field(name, 'version') == request.known[name] and {name} or described(name))
  end
end
return found
