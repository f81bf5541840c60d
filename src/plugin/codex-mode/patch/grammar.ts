/** The patch language in Lark, for routes on which `apply_patch` is a freeform tool. */
export const APPLY_PATCH_GRAMMAR = String.raw`start: "*** Begin Patch" NL operation+ "*** End Patch" NL?

operation: add | delete | update
add: "*** Add File: " TEXT NL ("+" TEXT? NL)+
delete: "*** Delete File: " TEXT NL
update: "*** Update File: " TEXT NL ("*** Move to: " TEXT NL)? (anchor | edit)+ ("*** End of File" NL)?
anchor: "@@" (" " TEXT)? NL
edit: (" " | "-" | "+") TEXT? NL

TEXT: /[^\n]+/
NL: "\n"
`
