import { BackSide, Mesh, ShaderMaterial, SphereGeometry } from "three";
import { HORIZON, SUN, SUNLIGHT, ZENITH } from "./palette";

/** A gradient and a sun, behind everything and at no distance. */
export function makeSky(): Mesh {
  const material = new ShaderMaterial({
    side: BackSide,
    depthWrite: false,
    uniforms: {
      zenith: { value: ZENITH },
      horizon: { value: HORIZON },
      sunlight: { value: SUNLIGHT },
      sun: { value: SUN },
    },
    vertexShader: `
      varying vec3 way;
      void main() {
        way = position;
        gl_Position = (projectionMatrix * vec4(mat3(viewMatrix) * position, 1.0)).xyww;
      }`,
    fragmentShader: `
      uniform vec3 zenith, horizon, sunlight, sun;
      varying vec3 way;
      void main() {
        vec3 ray = normalize(way);
        float toSun = max(dot(ray, sun), 0.0);
        vec3 sky = mix(zenith, horizon, pow(1.0 - max(ray.z, 0.0), 5.0));
        sky += sunlight * (0.3 * pow(toSun, 24.0) + smoothstep(0.9985, 0.9992, toSun));
        gl_FragColor = vec4(sky, 1.0);
        #include <colorspace_fragment>
      }`,
  });
  const sky = new Mesh(new SphereGeometry(100, 16, 8), material);
  sky.frustumCulled = false;
  // Last of the solid things, so that it is shaded only where it shows.
  sky.renderOrder = 1;
  return sky;
}
