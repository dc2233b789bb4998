import { App, type AppProps } from 'aws-cdk-lib';
import * as z from 'zod';
import { DEFAULT_STACK_NAME } from '../../core/names.ts';
import type { UnmoorProps } from '../../infra/props.ts';
import { UnmoorStack } from '../../infra/stack.ts';
import { ReadableTemplate } from './template.ts';

const ANY_FUNCTION_ARN = 'arn:aws:lambda:us-east-1:123456789012:function:handler';

type MachineId = 'RetireNode' | 'RollingUpgrade';

export interface Synthesized {
  readonly stack: UnmoorStack;
  readonly template: unknown;
  readonly templateFile: string;
  /** States Language, as JSON. */
  readonly definitions: Readonly<Record<MachineId, string>>;
}

/** It copies no bundle to its temporary folder. CDK removes that on exit, which a test's worker never reaches. */
export function scratchApp({ context, ...props }: AppProps = {}): App {
  return new App({
    builtinCloudFormationValidation: false,
    stackTraces: false,
    treeMetadata: false,
    context: { 'aws:cdk:disable-asset-staging': true, ...context },
    ...props,
  });
}

/** Synthesizes the stack that `cdk deploy` would. */
export function synthesize(props: UnmoorProps, appProps: AppProps = {}): Synthesized {
  const app = scratchApp(appProps);
  const stack = new UnmoorStack(app, DEFAULT_STACK_NAME, props);
  const artifact = app.synth().getStackArtifact(stack.artifactId);
  const template: unknown = artifact.template;
  return {
    stack,
    template,
    templateFile: artifact.templateFullPath,
    definitions: {
      RetireNode: definitionOf(template, 'RetireNode'),
      RollingUpgrade: definitionOf(template, 'RollingUpgrade'),
    },
  };
}

/** The only references in a definition are to its handlers. */
function definitionOf(template: unknown, machine: MachineId): string {
  const machines = new ReadableTemplate(template).all('StepFunctions::StateMachine');
  const definition = machines.find(({ id }) => id.startsWith(machine))?.Properties.DefinitionString;
  return z.string().parse(definition).replace(/<\w+>/g, ANY_FUNCTION_ARN);
}
