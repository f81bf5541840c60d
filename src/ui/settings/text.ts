import { textFor } from "../text/index.ts"

const en = {
  title: "Codex subagent",
  intro:
    "An agent in a Codex preset picks one of these types for each subagent. A type gives no instructions and no permissions. Changes apply to new subagents.",
  id: "ID",
  idRule: "Lowercase letters, digits, - and _, starting with a letter",
  idTaken: "Another type has this ID.",
  name: "Name",
  description: "Description",
  descriptionHint: "When the parent should pick this type",
  provider: "Provider",
  model: "Model",
  reasoningEffort: "Reasoning effort",
  preset: "Preset",
  inherit: "Same as parent",
  unavailable: (name: string) => `${name} (unavailable)`,
  builtIn: "Built in",
  newType: "New type",
  add: "Add type",
  remove: "Delete",
  reset: "Reset",
  refresh: "Refresh choices",
  save: "Save",
  saved: "Saved",
  unsaved: "Unsaved changes",
  reload: "Discard and reload",
  conflict: "The types were changed elsewhere, so nothing was saved. Reload, then make your changes again.",
  unreachable: "DSH does not answer. Check that it is running with Codex mode on.",
}

export type SettingsText = typeof en

const zh: SettingsText = {
  title: "Codex 子代理",
  intro: "使用 Codex 预设的代理会为每个子代理选择一种类型。类型不附带指令，也不授予权限。更改只对新建的子代理生效。",
  id: "ID",
  idRule: "以字母开头，可用小写字母、数字、- 和 _",
  idTaken: "已有类型使用此 ID。",
  name: "名称",
  description: "描述",
  descriptionHint: "父代理应在何时选择此类型",
  provider: "提供方",
  model: "模型",
  reasoningEffort: "推理强度",
  preset: "预设",
  inherit: "跟随父代理",
  unavailable: (name) => `${name}（不可用）`,
  builtIn: "内置",
  newType: "新类型",
  add: "添加类型",
  remove: "删除",
  reset: "恢复默认",
  refresh: "刷新选项",
  save: "保存",
  saved: "已保存",
  unsaved: "有未保存的更改",
  reload: "放弃并重新加载",
  conflict: "类型已在别处被修改，本次未保存。请重新加载后再修改。",
  unreachable: "DSH 没有响应。请确认它正在运行且已启用 Codex 模式。",
}

export const settingsTextFor = (language: string): SettingsText => (textFor(language).locale.startsWith("zh") ? zh : en)
