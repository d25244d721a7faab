// Written by `goldenfish setup`, which replaces this file. It passes OpenCode's events to `goldenfish hook opencode`,
// and does nothing where goldenfish is not installed or the project has no store.
import { spawnSync } from "node:child_process"

const TIMEOUT_MS = 10_000
const HELD_TOOLS = new Set(["bash", "edit", "write", "apply_patch"])
const TOOLS = new Set([...HELD_TOOLS, "read", "todowrite"])
// The user's copy of this file and the project's may both be loaded. The first serves the folder.
const served = (globalThis[Symbol.for("goldenfish.folders")] ??= new Set())

export const Goldenfish = async ({ directory }) => {
  if (served.has(directory)) return {}
  served.add(directory)

  const parents = new Map() // of subagents' sessions
  const briefs = new Map()
  const replies = new Map() // by session: the id of the model's latest, which its parallel calls share
  const compacted = new Set()
  const idle = new Set()
  const messages = new Map() // by session, then by id: those that goldenfish has not been given

  const rootOf = (session) => (parents.has(session) ? rootOf(parents.get(session)) : session)

  const send = (name, session, fields) => {
    const agent_id = parents.has(session) ? session : undefined
    const event = { hook_event_name: name, session_id: rootOf(session), agent_id, cwd: directory, ...fields }
    try {
      const options = { input: JSON.stringify(event), timeout: TIMEOUT_MS, encoding: "utf8" }
      const { stdout } = spawnSync("goldenfish", ["hook", "opencode"], options)
      const answer = stdout ? JSON.parse(stdout).hookSpecificOutput : {}
      return answer.permissionDecisionReason ?? answer.additionalContext ?? ""
    } catch {
      return ""
    }
  }

  const message = (session, id) => {
    if (!messages.has(session)) messages.set(session, new Map())
    const known = messages.get(session)
    if (!known.has(id)) known.set(id, { parts: new Map() })
    return known.get(id)
  }

  const checkpoint = (name, session) => {
    const known = [...(messages.get(session)?.values() ?? [])].filter(({ info }) => info)
    messages.delete(session)
    send(name, session, { messages: known.map(({ info, parts }) => ({ info, parts: [...parts.values()] })) })
  }

  const call = (tool_name, session, tool_use_id, tool_input) => {
    return { tool_name, tool_input, tool_use_id, reply_id: replies.get(session) }
  }

  const end = (session) => {
    if (briefs.delete(session) && !parents.has(session)) checkpoint("SessionEnd", session)
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      const isNewTurn = idle.delete(sessionID) || !briefs.has(sessionID)
      if (!briefs.has(sessionID)) {
        // One process serves session after session. One that the user has left gives its Bubble to the next.
        if (!parents.has(sessionID)) idle.forEach(end)
        const source = compacted.delete(sessionID) ? "compact" : "startup"
        briefs.set(sessionID, send("SessionStart", sessionID, { source }))
      }
      // The user's request is handed over at once, so that it outlives a turn that is killed.
      if (isNewTurn && messages.has(sessionID)) checkpoint("Stop", sessionID)
      if (briefs.get(sessionID)) output.system.push(briefs.get(sessionID))
    },

    "experimental.session.compacting": async ({ sessionID }) => checkpoint("PreCompact", sessionID),

    "shell.env": async ({ sessionID }, output) => {
      if (sessionID) output.env.GOLDENFISH_SESSION_ID = rootOf(sessionID)
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!HELD_TOOLS.has(tool)) return
      const reason = send("PreToolUse", sessionID, call(tool, sessionID, callID, args))
      if (reason) throw new Error(reason)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      if (!TOOLS.has(tool)) return
      const tool_response = tool === "bash" ? { output: output.output, exit: output.metadata?.exit } : {}
      const hint = send("PostToolUse", sessionID, { ...call(tool, sessionID, callID, args), tool_response })
      if (hint) output.output += `\n\n${hint}`
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {}
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID)
      if (type === "message.updated") message(info.sessionID, info.id).info = info
      if (type === "message.updated" && info.role === "assistant" && !info.time?.completed) replies.set(info.sessionID, info.id)
      if (type === "message.part.updated") message(part.sessionID, part.messageID).parts.set(part.id, part)
      if (type === "session.idle") {
        idle.add(sessionID)
        checkpoint("Stop", sessionID)
      }
      if (type === "session.compacted") {
        briefs.delete(sessionID)
        compacted.add(sessionID)
      }
    },

    dispose: async () => {
      served.delete(directory)
      for (const session of [...briefs.keys()]) end(session)
    },
  }
}
