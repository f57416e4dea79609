// What `import … from 'pawl/testing'` gives: a stand-in for a model, for tests and demonstrations.
export {
  type Script,
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedRequest,
  startScriptedModel,
} from '#libs/model'
