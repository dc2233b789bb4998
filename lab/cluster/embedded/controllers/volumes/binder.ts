import type { ObjectOf } from '../../../api.ts';
import { groupBy } from '../../../groups.ts';
import { SELECTED_NODE, WANTED_PROVISIONER } from '../../../simulation/provisioner.ts';
import { keyOf, lookUp } from '../objects.ts';
import { Queue } from '../queue.ts';
import type { World } from '../world.ts';

type Claim = ObjectOf<'PersistentVolumeClaim'>;
type Volume = ObjectOf<'PersistentVolume'>;

/** Binds a claim to the volume that it names or that names it, or else asks for one. Spare volumes are not matched. */
export function startBinder(world: World): void {
  const { api, cacheOf } = world;
  const claims = cacheOf('PersistentVolumeClaim');
  const volumes = cacheOf('PersistentVolume');
  const classes = cacheOf('StorageClass');
  const volumesNaming = groupBy(volumes, (volume) => [claimKeyOf(volume)]);
  const claimsNaming = groupBy(claims, ({ spec }) => [spec?.volumeName ?? '']);

  const claimQueue = new Queue(world, async (key) => {
    const claim = lookUp(claims, key);
    if (!claim || claim.status?.phase === 'Bound') return;
    const named = claim.spec?.volumeName;
    const candidates = named ? [volumes.get(named)] : [...volumesNaming(key)];
    const volume = candidates.find((each) => each && isFreeFor(each, claim));
    if (volume) await bind(claim, volume);
    else if (!named) await askForVolume(claim);
  });

  async function bind({ metadata }: Claim, volume: Volume): Promise<void> {
    const { name, namespace, uid } = metadata;
    const { accessModes, capacity, claimRef: known } = volume.spec ?? {};
    const claimRef = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid };
    if (known?.uid !== uid) await api.patch('PersistentVolume', volume.metadata, { spec: { claimRef } });
    await api.patch('PersistentVolume', volume.metadata, { status: { phase: 'Bound' } }, 'status');
    await api.patch('PersistentVolumeClaim', metadata, {
      metadata: { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { volumeName: volume.metadata.name },
    });
    const status = { phase: 'Bound', accessModes, capacity };
    await api.patch('PersistentVolumeClaim', metadata, { status }, 'status');
  }

  async function askForVolume({ metadata, spec }: Claim): Promise<void> {
    const { annotations = {} } = metadata;
    const storageClass = classes.get(spec?.storageClassName ?? '');
    if (!storageClass || WANTED_PROVISIONER in annotations) return;
    if (storageClass.volumeBindingMode === 'WaitForFirstConsumer' && !(SELECTED_NODE in annotations)) return;
    const patch = { metadata: { annotations: { [WANTED_PROVISIONER]: storageClass.provisioner } } };
    await api.patch('PersistentVolumeClaim', metadata, patch);
  }

  const volumeQueue = new Queue(world, async (name) => {
    const volume = volumes.get(name);
    if (!volume) return;
    const claimUid = volume.spec?.claimRef?.uid;
    if (claimUid && lookUp(claims, claimKeyOf(volume))?.metadata.uid === claimUid) return;
    const phase = claimUid ? 'Released' : 'Available';
    if (volume.status?.phase !== phase)
      await api.patch('PersistentVolume', { name }, { status: { phase } }, 'status');
  });

  const review = ({ metadata }: Claim) => claimQueue.add(keyOf(metadata));
  claims.onChange(({ type, object }) => {
    if (type !== 'deleted') review(object);
    else for (const { metadata } of volumesNaming(keyOf(object.metadata))) volumeQueue.add(metadata.name);
  });
  volumes.onChange(({ object }) => {
    volumeQueue.add(object.metadata.name);
    claimQueue.add(claimKeyOf(object));
    claimsNaming(object.metadata.name).forEach(review);
  });
  classes.onChange(() => claimsNaming('').forEach(review));
}

function claimKeyOf({ spec }: Volume): string {
  return keyOf({ name: spec?.claimRef?.name ?? '', namespace: spec?.claimRef?.namespace });
}

function isFreeFor(volume: Volume, { metadata }: Claim): boolean {
  const claimRef = volume.spec?.claimRef;
  return (
    !claimRef || (claimKeyOf(volume) === keyOf(metadata) && (claimRef.uid ?? metadata.uid) === metadata.uid)
  );
}
