import { REGION } from '../arn.ts';
import { GROUP_NAME_TAG, type Ec2 } from '../ec2/ec2.ts';
import type { Environment, Tags } from '../environment.ts';
import { AwsError } from '../service.ts';
import { Signal } from '../signal.ts';
import { Group, unitsOf, viewOf, withoutGaps, type GroupContext } from './group.ts';
import { followMachine, launch, terminate } from './lifecycle.ts';
import type { GroupSettings, GroupView, HookOptions, InstanceView, Process } from './model.ts';
import type { Registry } from './registry.ts';
import { Scaler } from './scaler.ts';

export interface GroupOptions extends Partial<GroupSettings> {
  readonly name: string;
  /** 3, unless given. The minimum is then 0, and the maximum twice as much. */
  readonly desiredCapacity?: number;
  /** The zone of each first instance. By default they go round the group's zones. */
  readonly initialZones?: readonly string[];
  /** For the template that is made, under the group's name and at `$Latest`, unless `template` names one. */
  readonly imageId?: string;
  /** They are propagated to instances. */
  readonly tags?: Tags;
  readonly hooks?: readonly HookOptions[];
  readonly suspendedProcesses?: readonly Process[];
}

const DEFAULT_SETTINGS = {
  minSize: 0,
  zones: ['a', 'b', 'c'].map((letter) => REGION + letter),
  zonesOutOfCapacity: [],
  overrides: [],
  warmPool: false,
  retainOnAbandon: false,
  protectNewInstances: false,
  launchInstances: true,
  delays: {},
} satisfies Partial<GroupSettings>;

/** Auto Scaling from inside the process: for setting a scene and watching it. Views are copies. */
export class AutoScaling {
  readonly onLifecycleChange: GroupContext['lifecycleChanged']['subscribe'];
  readonly onCapacityChange: GroupContext['capacityChanged']['subscribe'];
  readonly onSettingChange: GroupContext['settingChanged']['subscribe'];
  readonly onHookAction: GroupContext['hookActionChanged']['subscribe'];
  readonly #context: GroupContext;
  readonly #registry: Registry;

  constructor(environment: Environment, ec2: Ec2, registry: Registry) {
    this.#registry = registry;
    this.#context = {
      environment,
      ec2,
      lifecycleChanged: new Signal(),
      capacityChanged: new Signal(),
      settingChanged: new Signal(),
      hookActionChanged: new Signal(),
    };
    this.onLifecycleChange = this.#context.lifecycleChanged.subscribe;
    this.onCapacityChange = this.#context.capacityChanged.subscribe;
    this.onSettingChange = this.#context.settingChanged.subscribe;
    this.onHookAction = this.#context.hookActionChanged.subscribe;

    ec2.onMachineChange(({ instanceId, tags }) => {
      const group = registry.findGroup(tags[GROUP_NAME_TAG] ?? '');
      const member = group?.members.get(instanceId);
      if (!group || !member) return;
      followMachine(group, member);
      group.changed.emit();
    });
  }

  /** The group's first instances are `Pending` when this returns. */
  createGroup(options: GroupOptions): GroupView {
    const { name, initialZones, imageId, tags = {}, hooks = [], suspendedProcesses = [], ...rest } = options;
    const { desiredCapacity = initialZones?.length ?? 3, ...given } = rest;
    const template = given.template ?? { name, version: '$Latest' };
    const settings = { ...DEFAULT_SETTINGS, maxSize: 2 * desiredCapacity, template, ...withoutGaps(given) };
    const group = new Group(this.#context, name, settings, desiredCapacity);
    this.#registry.add(group);
    if (!given.template) this.#context.ec2.launchTemplates.create(name, { ImageId: imageId });
    for (const [key, value] of Object.entries(tags))
      group.tagSettings.set(key, { value, propagateAtLaunch: true });
    for (const hook of hooks) group.hooks.put(hook);
    for (const process of suspendedProcesses) group.suspended.add(process);

    Scaler.watch(group);
    populate(group, initialZones ?? settings.zones);
    return group.view();
  }

  /** Changes a group as its owner, or fate, would. */
  updateGroup(name: string, changes: Partial<GroupSettings> & { desiredCapacity?: number }): void {
    this.#registry.group(name).update(changes);
  }

  putHook(groupName: string, hook: HookOptions): void {
    this.#registry.group(groupName).hooks.put(hook);
  }

  /** Terminates a stopped instance of a warm pool, through the hooks. */
  dropFromWarmPool(instanceId: string): void {
    const found = this.#registry.findMember(instanceId);
    if (found?.member.state !== 'Warmed:Stopped')
      throw new Error(`${instanceId} is not stopped in a warm pool`);
    terminate(found.group, found.member, 'an instance was taken out of the warm pool to reduce its size');
  }

  groups(): GroupView[] {
    return this.#registry.groups().map((group) => group.view());
  }

  group(name: string): GroupView {
    return this.#registry.group(name).view();
  }

  /** Unlike a view, this copies no instance. Undefined if there is no such group. */
  tagsOf(name: string): GroupView['tags'] | undefined {
    return this.#registry.findGroup(name)?.tags;
  }

  /** Undefined once the instance has left its group. */
  instance(instanceId: string): InstanceView | undefined {
    const found = this.#registry.findMember(instanceId);
    return found && viewOf(found.member);
  }
}

function populate(group: Group, zones: readonly string[]): void {
  while (unitsOf(group.active()) < group.desiredCapacity) {
    const zone = zones[group.launches % zones.length];
    if (zone === undefined) throw new Error(`The group ${group.name} has no zone`);
    const launched = launch(group, zone, 'a user request created an AutoScalingGroup');
    if (launched instanceof AwsError) throw launched;
  }
}
