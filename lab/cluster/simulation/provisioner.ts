import type { Draft, ObjectOf } from '../api.ts';
import { groupBy } from '../groups.ts';
import type { Context } from './context.ts';
import { DRIVER, ZONE_LABEL } from './ebs.ts';
import { Controller, type Reconcile } from './loop.ts';

export const WANTED_PROVISIONER = 'volume.kubernetes.io/storage-provisioner';
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

type Claim = ObjectOf<'PersistentVolumeClaim'>;

/** The CSI provisioner: it makes a volume for each claim, and deletes released ones. Returns a function that stops it. */
export function startProvisioner(context: Context): () => void {
  const { claims, persistentVolumes, nodes } = context.caches;
  const unboundOf = groupBy(claims, ({ metadata, spec }) =>
    spec?.volumeName ? undefined : metadata.annotations?.[WANTED_PROVISIONER],
  );
  const provisioning = new Controller(context, claims, () => provisionOnce(context));
  const reclaiming = new Controller(context, persistentVolumes, () => (volume) => reclaim(context, volume));
  const unsubscribe = nodes.onChange(({ type }) => {
    if (type === 'added') provisioning.wake(unboundOf(DRIVER));
  });
  return () => {
    unsubscribe();
    provisioning.stop();
    reclaiming.stop();
  };
}

function provisionOnce({ api, caches, fleet }: Context): Reconcile<'PersistentVolumeClaim'> {
  let disk: { volumeId: string; zone: string } | undefined;
  let provisioned = false;

  return async (claim) => {
    const { annotations = {}, deletionTimestamp, resourceVersion } = claim.metadata;
    const wanted =
      annotations[WANTED_PROVISIONER] === DRIVER && !claim.spec?.volumeName && !deletionTimestamp;
    if (!wanted || provisioned || caches.persistentVolumes.get(volumeNameOf(claim))) return;

    const storageClass = await api.get('StorageClass', { name: claim.spec?.storageClassName ?? '' });
    const nodeName = annotations[SELECTED_NODE];
    if (!storageClass || (nodeName === undefined && storageClass.volumeBindingMode !== 'Immediate')) return;

    const node = nodeName === undefined ? caches.nodes.list()[0] : await api.get('Node', { name: nodeName });
    const zone = node?.metadata.labels?.[ZONE_LABEL];
    if (zone === undefined) {
      // Taking the choice back makes the scheduler choose again.
      const patch = { metadata: { resourceVersion, annotations: { [SELECTED_NODE]: null } } };
      if (nodeName !== undefined) await api.patch('PersistentVolumeClaim', claim.metadata, patch);
      return;
    }

    disk ??= { volumeId: fleet.createVolume(zone), zone };
    await api.create('PersistentVolume', volumeFor(claim, storageClass, disk));
    provisioned = true;
  };
}

function volumeNameOf(claim: Claim): string {
  return `pvc-${claim.metadata.uid}`;
}

function volumeFor(
  claim: Claim,
  storageClass: ObjectOf<'StorageClass'>,
  { volumeId, zone }: { volumeId: string; zone: string },
): Draft<'PersistentVolume'> {
  const { name, namespace, uid } = claim.metadata;
  const inZone = { matchExpressions: [{ key: ZONE_LABEL, operator: 'In', values: [zone] }] };
  return {
    metadata: { name: volumeNameOf(claim), annotations: { [PROVISIONED_BY]: DRIVER } },
    spec: {
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      accessModes: claim.spec?.accessModes,
      capacity: claim.spec?.resources?.requests,
      volumeMode: claim.spec?.volumeMode,
      storageClassName: storageClass.metadata.name,
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      csi: { driver: DRIVER, volumeHandle: volumeId },
      nodeAffinity: { required: { nodeSelectorTerms: [inZone] } },
    },
  };
}

/** It does not wait for the detach, so a VolumeAttachment can outlive its PersistentVolume. */
async function reclaim(
  { api }: Context,
  { metadata, spec, status }: ObjectOf<'PersistentVolume'>,
): Promise<void> {
  const ours = metadata.annotations?.[PROVISIONED_BY] === DRIVER;
  const unwanted = status?.phase === 'Released' && spec?.persistentVolumeReclaimPolicy === 'Delete';
  if (ours && unwanted && !metadata.deletionTimestamp) await api.delete('PersistentVolume', metadata);
}
