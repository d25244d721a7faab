-- Make some changes to items, as one transaction. `live.items.Change` says what each holds.
-- The answer is {'outdated'}, {'refused', the items in the way}, or {'done', the notes that the cap pushed out}.
local function take_out_of(sets, name)
  for _, set in ipairs(sets) do
    redis.call('SREM', prefix .. set, name)
    if redis.call('EXISTS', prefix .. set) == 0 then
      redis.call('SREM', INDEXES, set)
    end
  end
end

local function unfile(name)
  for set in string.gmatch(redis.call('HGET', FILED, name) or '', 'index:%x+') do
    take_out_of({set}, name)
  end
  redis.call('HDEL', FILED, name)
  redis.call('ZREM', RANKS, name)
end

local actions = {}

function actions.remove(change)
  unfile(change.name)
  redis.call('DEL', prefix .. change.name)
  redis.call('SREM', ITEMS, change.name)
  redis.call('ZREM', DUE, change.name)
end

function actions.file(change)
  unfile(change.name)
  redis.call('SADD', ITEMS, change.name)
  if change.sets then
    for _, set in ipairs(change.sets) do
      redis.call('SADD', prefix .. set, change.name)
      redis.call('SADD', INDEXES, set)
    end
    redis.call('HSET', FILED, change.name, table.concat(change.sets, ' '))
    redis.call('ZADD', RANKS, change.rank, change.name)
  end
end

function actions.put(change)
  local key = prefix .. change.name
  if not is_hash(key) then
    redis.call('DEL', key)
  end
  redis.call('HSET', key, 'version', request.version, 'mark', change.mark, 'value', change.value)
  if change.reads then
    redis.call('HSET', key, 'reads', change.reads)
  end
  if change.milliseconds then
    redis.call('PEXPIRE', key, change.milliseconds)
    redis.call('ZADD', DUE, now() + change.milliseconds, change.name)
  else
    redis.call('PERSIST', key)
    redis.call('ZREM', DUE, change.name)
  end
  actions.file(change)
end

function actions.finish(change)
  mark_as_ended(change.name, change.milliseconds)
end

function actions.leave(change)
  unfile(change.name)
  redis.call('HSET', prefix .. change.name, 'version', request.version, 'mark', 'leaving')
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

local allowed, in_the_way, is_refused = {}, {}, false
for _, change in ipairs(request.changes) do
  if is_allowed(change) then
    table.insert(allowed, change)
  elseif change.is_required then
    is_refused = true
    table.insert(in_the_way, is_hash(prefix .. change.name) and described(change.name) or nil)
  end
end
if is_refused then
  return {'refused', in_the_way}
end

-- An item that has expired is still named in the sets.
for _, name in ipairs(redis.call('ZRANGEBYSCORE', DUE, '-inf', now())) do
  if redis.call('EXISTS', prefix .. name) == 0 then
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
  if is_hash(prefix .. lowest.name) then
    actions.leave(lowest)
    table.insert(pushed_out, described(lowest.name))
  else
    unfile(lowest.name)
  end
end
return {'done', pushed_out}
