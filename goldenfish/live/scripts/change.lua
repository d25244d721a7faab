-- Make some changes to items, as one transaction. `live.values.Change` says what each holds.
-- The answer is {'outdated'}, as when a required change is not allowed, or {'done', the notes that the cap pushed out}.
local function take_out_of(sets, name)
  for _, set in ipairs(sets) do
    redis.call('SREM', key(set), name)
    if redis.call('EXISTS', key(set)) == 0 then
      redis.call('SREM', INDEXES, set)
    end
  end
end

local function sets_holding(name)
  return string.gmatch(redis.call('HGET', FILED, name) or '', 'index:%x+')
end

local function need_with_sets(name)
  need(name)
  for set in sets_holding(name) do
    need(set)
  end
end

local function unfile(name)
  for set in sets_holding(name) do
    take_out_of({set}, name)
  end
  redis.call('HDEL', FILED, name)
  redis.call('ZREM', RANKS, name)
end

local actions = {}

function actions.remove(change)
  unfile(change.name)
  redis.call('DEL', key(change.name))
  redis.call('SREM', ITEMS, change.name)
  redis.call('ZREM', DUE, change.name)
end

function actions.file(change)
  unfile(change.name)
  redis.call('SADD', ITEMS, change.name)
  if change.sets then
    for _, set in ipairs(change.sets) do
      redis.call('SADD', key(set), change.name)
      redis.call('SADD', INDEXES, set)
    end
    redis.call('HSET', FILED, change.name, table.concat(change.sets, ' '))
    redis.call('ZADD', RANKS, change.rank, change.name)
  end
end

function actions.put(change)
  local item = key(change.name)
  if not is_hash(item) then
    redis.call('DEL', item)
  end
  redis.call('HSET', item, 'version', request.version, 'mark', change.mark, 'value', change.value)
  if change.reads then
    redis.call('HSET', item, 'reads', change.reads)
  end
  if change.milliseconds then
    redis.call('PEXPIRE', item, change.milliseconds)
    redis.call('ZADD', DUE, now() + change.milliseconds, change.name)
  else
    redis.call('PERSIST', item)
    redis.call('ZREM', DUE, change.name)
  end
  actions.file(change)
end

function actions.finish(change)
  mark_as_ended(change.name, change.milliseconds)
end

function actions.leave(change)
  unfile(change.name)
  redis.call('HSET', key(change.name), 'version', request.version, 'mark', 'leaving')
end

local function is_allowed(change)
  if change.if_version and field(change.name, 'version') ~= change.if_version then
    return false
  end
  local mark = field(change.name, 'mark')
  for _, wanted in ipairs(change.if_marks or {mark}) do
    if mark == wanted then
      return true
    end
  end
  return false
end

if is_outdated() then
  return {'outdated'}
end

local expired = redis.call('ZRANGEBYSCORE', DUE, '-inf', now())
for _, name in ipairs(expired) do
  need_with_sets(name)
end
for _, change in ipairs(request.changes) do
  need_with_sets(change.name)
end
-- The cap may push out the lowest notes, or the next ones where those expire or change first.
local excess = request.cap and redis.call('ZCARD', RANKS) + #request.changes - request.cap or 0
for _, name in ipairs(excess > 0 and redis.call('ZRANGE', RANKS, 0, excess + #expired + #request.changes) or {}) do
  need_with_sets(name)
end
if #undeclared > 0 then
  return {'undeclared', undeclared}
end

local allowed = {}
for _, change in ipairs(request.changes) do
  if is_allowed(change) then
    table.insert(allowed, change)
  elseif change.is_required then
    return {'outdated'}
  end
end

-- An item that has expired is still named in the sets.
for _, name in ipairs(expired) do
  if redis.call('EXISTS', key(name)) == 0 then
    actions.remove({name = name})
  end
end

for _, change in ipairs(allowed) do
  take_out_of(change.stray_sets or {}, change.name)
  actions[change.action](change)
end

local pushed_out = {}
while request.cap and redis.call('ZCARD', RANKS) > request.cap do
  local lowest = {name = redis.call('ZRANGE', RANKS, 0, 0)[1]}
  if is_hash(key(lowest.name)) then
    actions.leave(lowest)
    table.insert(pushed_out, described(lowest.name))
  else
    unfile(lowest.name)
  end
end
return {'done', pushed_out}
