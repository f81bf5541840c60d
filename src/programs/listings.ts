import type { Member } from "../services/Member.ts"
import type { Message } from "../services/Message.ts"
import type { Task } from "../services/Task.ts"
import { oneLine, table } from "./table.ts"

// The tables that the command line and DSH's /relay command share.

export const memberTable = (members: ReadonlyArray<Member>): string =>
  table(
    members.map((member) => ({
      id: member.self ? `${member.id} (you)` : member.id,
      alias: member.alias === member.id ? "" : member.alias,
      presence: [member.presence, member.paused && "paused", member.policy].filter(Boolean).join(", "),
      delivery: member.delivery,
      machine: member.machine,
      title: member.standsFor ? `(now ${member.standsFor})` : oneLine(member.title ?? ""),
      directory: member.cwd,
    })),
    "No members.",
  )

export const messageTable = (messages: ReadonlyArray<Message>): string =>
  table(
    messages.map((message) => ({
      id: message.id,
      sent: message.createdAt.replace(/\.\d+/, ""),
      from: message.from,
      to: message.to,
      kind: message.kind,
      state: message.held ? `held: ${message.held}` : message.state,
      text: oneLine(message.body),
      "waits because": message.waitingFor,
    })),
    "No messages.",
  )

export const taskTable = (tasks: ReadonlyArray<Task>): string =>
  table(
    tasks.map((task) => ({
      id: task.id,
      given: task.createdAt.replace(/\.\d+/, ""),
      from: task.from,
      to: task.to,
      state: task.state,
      request: oneLine(task.summary, 40),
      latest: task.question?.body ?? task.answer ?? task.reason,
    })),
    "No tasks.",
  )
