"""200 steps of a small box of water, in OpenMM."""

import openmm
from openmm import app

box, forces = app.Modeller(app.Topology(), []), app.ForceField("tip3p.xml")
box.addSolvent(forces, boxSize=openmm.Vec3(1.9, 1.9, 1.9))
system = forces.createSystem(
    box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9, constraints=app.HBonds
)
integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
simulation = app.Simulation(box.topology, system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
simulation.context.setPositions(box.positions)
simulation.step(200)  # the steps
simulation.context.getState(getPositions=True)
